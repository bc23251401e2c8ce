"""Counts, problems and leaks in a corpus, before hours are spent on it."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, pairwise

from .captions import CaptionFile
from .post import UNRELATED, Post
from .survey import Survey

Splits = Mapping[str, Sequence[Post]]

# A picture or caption is taken for a placeholder from this many different posts, and this share.
_MANY, _SHARE = 20, 0.01


def label_counts(posts: Iterable[Post]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for post in posts:
        counts.update(f"entity {entity.label or '(no type)'}" for entity in post.entities)
        counts.update(f"relation {relation.label}" for relation in post.relations)
    return counts


def count_rows(splits: Splits) -> list[list[str]]:
    """A table with a column per split."""
    counts = [label_counts(posts) for posts in splits.values()]
    rows = {
        "posts": [len(posts) for posts in splits.values()],
        "with a picture named": [sum(bool(p.image) for p in posts) for posts in splits.values()],
    } | {label: [own[label] for own in counts] for label in sorted(set().union(*counts))}
    return [["", *splits], *([name, *map(str, numbers)] for name, numbers in rows.items())]


def findings(splits: Splits, pictures: Survey, captions: CaptionFile | None = None) -> list[str]:
    """The first split is the one that is trained on."""
    posts = [post for own in splits.values() for post in own]
    named = {pictures.hashes[name]: name for name in sorted(pictures.hashes, reverse=True)}

    def picture_of(post: Post) -> str | None:
        """One name for all files with the same content."""
        return named.get(pictures.hashes.get(post.image or "", ""), post.image)

    found = [
        f"{name}: {problem.rstrip('.')}. Its posts stay in, without a picture."
        for name, problem in pictures.problems.items()
    ]
    found += _leaks(splits, "texts", lambda post: post.text.strip())
    found += _leaks(splits, "pictures", picture_of)
    found += _unseen_labels(splits)
    found += _twin_labels(posts)
    found += _placeholders("picture", [(picture_of(post), post.text) for post in posts])
    if captions:
        captioned = [(captions.find(n), n) for n in sorted({p.image for p in posts if p.image})]
        found += _placeholders("caption", captioned)
        if without := [name for caption, name in captioned if not caption]:
            found.append(f"{len(without)} pictures have no caption, such as {without[0]}.")
    for name, own in splits.items():
        found += _order_shortcut(name, own)
        if overlapping := sum(map(_has_overlap, own)):
            found.append(f"{name}: {overlapping} posts have entities that overlap.")
    return found


def _leaks(splits: Splits, kind: str, key: Callable[[Post], str | None]) -> Iterator[str]:
    keys = {name: set(filter(None, map(key, posts))) for name, posts in splits.items()}
    for one, other in combinations(splits, 2):
        if shared := keys[one] & keys[other]:
            example = f"{min(shared)!r:.60}"
            yield f"{len(shared)} {kind} stand in both {one} and {other}, such as {example}."


def _unseen_labels(splits: Splits) -> Iterator[str]:
    (first, known), *rest = ((name, label_counts(posts)) for name, posts in splits.items())
    for name, counts in rest:
        for label in sorted(counts.keys() - known.keys()):
            yield f"{name} has the {label} {counts[label]} times, and {first} never."


def _twin_labels(posts: Sequence[Post]) -> Iterator[str]:
    twins = defaultdict(list)
    for label in sorted(label_counts(posts)):
        twins[unicodedata.normalize("NFKC", label).casefold().rstrip(".")].append(label)
    for own in twins.values():
        if len(own) > 1:
            yield f"The {' and the '.join(own)} are learnt as different labels. Spell them alike."


def _placeholders(kind: str, uses: Sequence[tuple[str | None, str]]) -> Iterator[str]:
    users = defaultdict(set)
    for shared, user in uses:
        if shared:
            users[shared].add(user)
    for shared, own in users.items():
        if len(own) >= max(_MANY, _SHARE * len(uses)):
            yield (
                f"The {kind} {shared!r:.80} stands for {len(own)} different posts. "
                "It may be a placeholder for broken pictures."
            )


def _order_shortcut(name: str, posts: Sequence[Post]) -> Iterator[str]:
    related: dict[bool, list[bool]] = {True: [], False: []}
    for post in posts:
        for relation in post.relations:
            backward = post.entities[relation.head].start >= post.entities[relation.tail].start
            related[backward].append(relation.label != UNRELATED)
    backward, forward = related[True], related[False]
    enough = min(len(backward), len(forward)) >= _MANY
    if enough and abs(sum(backward) / len(backward) - sum(forward) / len(forward)) > 0.3:
        yield (
            f"{name}: the order of a pair gives its label away. With the head after the tail, "
            f"{sum(backward)} of {len(backward)} pairs are related; otherwise {sum(forward)} of "
            f"{len(forward)}. Trust `f1` over `f1_direction_given`."
        )


def _has_overlap(post: Post) -> bool:
    spans = sorted(entity.span for entity in post.entities)
    return any(start < end for (_, end), (start, _) in pairwise(spans))
