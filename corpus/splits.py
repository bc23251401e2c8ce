"""Carving dev and test splits, or a fraction, out of the training posts."""

import random
from collections.abc import Callable, Mapping, Sequence

from .errors import SidelightError
from .post import Post
from .settings import SPLITS, PrepareSettings


def complete_splits(
    given: Mapping[str, list[Post]],
    picture_of: Callable[[Post], str | None],
    settings: PrepareSettings,
) -> dict[str, list[Post]]:
    """Fill in the missing splits. Posts that share a text or a picture stay together."""
    missing = [split for split in SPLITS if split not in given]
    if not missing:
        return dict(given)
    train = given["train"]
    wanted = max(1, round(settings.held_out * len(train)))
    groups = _groups(train, picture_of)
    random.Random(settings.seed).shuffle(groups)
    # A group larger than a whole split, such as a placeholder picture makes, stays in training.
    groups.sort(key=lambda group: len(group) <= wanted)
    split_of = {}
    for split in missing:
        taken = 0
        while len(groups) > 1 and taken < wanted and (not taken or len(groups[-1]) <= wanted):
            group = groups.pop()
            split_of |= dict.fromkeys(group, split)
            taken += len(group)
        if not taken:
            raise SidelightError(
                f"The training posts hold too few different texts and pictures to carve a {split} "
                f"split from. Add posts, or set corpus.{split} to a file."
            )
    carved = {
        split: [post for place, post in enumerate(train) if split_of.get(place, "train") == split]
        for split in ["train", *missing]
    }
    return {split: carved[split] if split in carved else given[split] for split in SPLITS}


def take_fraction(posts: Sequence[Post], fraction: float, seed: int) -> list[Post]:
    """A random part, in the given order. For one seed, a larger part holds each smaller one."""
    order = list(range(len(posts)))
    random.Random(seed).shuffle(order)
    return [posts[place] for place in sorted(order[: max(1, round(fraction * len(posts)))])]


def _groups(posts: Sequence[Post], picture_of: Callable[[Post], str | None]) -> list[list[int]]:
    parent = list(range(len(posts)))

    def root(place: int) -> int:
        while parent[place] != place:
            parent[place] = parent[parent[place]]
            place = parent[place]
        return place

    first: dict[tuple[str, str], int] = {}
    for place, post in enumerate(posts):
        for kind, shared in (("text", post.text), ("picture", picture_of(post))):
            if shared is not None:
                parent[root(place)] = root(first.setdefault((kind, shared), place))
    groups: dict[int, list[int]] = {}
    for place in range(len(posts)):
        groups.setdefault(root(place), []).append(place)
    return list(groups.values())
