"""Carving dev and test splits, or a fraction, out of the training posts.

A post's split follows from a hash of its text, so it does not depend on order or labels. Posts that
share a picture go together, which a new post could upset. So each text's split is also recorded,
and a text that has one keeps it.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .atomic import write_json
from .duplicates import normalised, shared_widely
from .errors import SidelightError
from .hashing import digest, number_of
from .post import Post
from .settings import SPLITS, PrepareSettings
from .versions import read_versioned

VERSION = 1
# A picture that stands with this many different texts is a placeholder, and joins none of them.
PLACEHOLDER_TEXTS = 10
# Each text's split, by the text's hash.
Assignment = dict[str, str]


def complete_splits(
    given: Mapping[str, list[Post]],
    pictures_of: Callable[[Post], Sequence[str]],
    settings: PrepareSettings,
    assignment: Assignment,
) -> dict[str, list[Post]]:
    """Fill in the missing splits. `assignment` holds the earlier choices, and gains the new."""
    missing = [split for split in SPLITS if split not in given]
    if not missing:
        return dict(given)
    texts = [_text_hash(post, settings.seed) for post in given["train"]]
    pairs = zip(given["train"], texts, strict=True)
    uses = [(picture, text) for post, text in pairs for picture in (None, *pictures_of(post))]
    for groups in (_groups(uses), [[text] for text in set(texts)]):
        # If pictures tie nearly all posts together, only the texts are kept apart.
        chosen = _assign(groups, missing, settings.held_out, assignment)
        if not (empty := [split for split in ["train", *missing] if split not in chosen.values()]):
            break
    else:
        raise SidelightError(
            f"The training posts hold too few different texts to fill a {empty[0]} split. Add "
            "posts, or set corpus.dev and corpus.test to files."
        )
    assignment.update(chosen)
    carved: dict[str, list[Post]] = defaultdict(list)
    for post, text in zip(given["train"], texts, strict=True):
        carved[chosen[text]].append(post)
    return {split: carved[split] if split in carved else given[split] for split in SPLITS}


def take_fraction(posts: Sequence[Post], fraction: float, seed: int) -> list[Post]:
    """A random part, in the given order. For one seed, a larger part holds each smaller one."""
    if fraction == 1:
        return list(posts)
    order = sorted(range(len(posts)), key=lambda n: digest([seed, posts[n].text, posts[n].image]))
    return [posts[index] for index in sorted(order[: max(1, round(fraction * len(posts)))])]


def load_assignments(path: Path) -> dict[str, Assignment]:
    """One for each choice of the settings that decide the splits."""
    if not path.exists():
        return {}
    return read_versioned(path, VERSION, "Run `dvc checkout`, or delete it.")["assignments"]


def save_assignments(path: Path, assignments: Mapping[str, Assignment]) -> None:
    ordered = {key: dict(sorted(texts.items())) for key, texts in assignments.items() if texts}
    write_json(path, {"version": VERSION, "assignments": ordered})


def _text_hash(post: Post, seed: int) -> str:
    return digest(["split", seed, normalised(post.text)])[:16]


def _assign(
    groups: list[list[str]], missing: Sequence[str], share: float, earlier: Assignment
) -> Assignment:
    largest = max(PLACEHOLDER_TEXTS, share * sum(map(len, groups)))
    chosen, movable = {}, []
    # Hashed again, since the least of a large group's hashes tends to be small.
    for draw, group in sorted((number_of(min(group)) / 16**15, group) for group in groups):
        split = "test" if draw < share else "dev" if draw > 1 - share else "train"
        if known := {earlier[text] for text in group if text in earlier}:
            split = min(known, key=SPLITS.index)
        elif len(group) > largest:  # It would be a whole split by itself.
            split = "train"
        elif split not in missing:
            split = "train"
            movable.append(group)
        chosen |= {text: earlier.get(text, split) for text in group}
    # In a tiny corpus, chance may leave a split empty. It takes the group that came nearest.
    for split in missing:
        if movable and split not in chosen.values():
            chosen |= dict.fromkeys(movable.pop(0 if split == "test" else -1), split)
    return chosen


def _groups(uses: Sequence[tuple[str | None, str]]) -> list[list[str]]:
    """The texts that pictures join, directly or through other texts."""
    parent = {text: text for _, text in uses}

    def root(text: str) -> str:
        while parent[text] != text:
            parent[text] = parent[parent[text]]
            text = parent[text]
        return text

    placeholders, first = shared_widely(uses, PLACEHOLDER_TEXTS), {}
    for picture, text in uses:
        if picture and picture not in placeholders:
            parent[root(text)] = root(first.setdefault(picture, text))
    groups = defaultdict(list)
    for text in parent:
        groups[root(text)].append(text)
    return list(groups.values())
