"""Counts, problems and leaks in a corpus, before hours are spent on it."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from math import comb

from .captions import CaptionFile
from .duplicates import normalised, shared_widely
from .folder_manifest import FolderManifest
from .post import UNRELATED, Post, lists_unrelated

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
    } | {label: [count[label] for count in counts] for label in sorted(set().union(*counts))}
    return [["", *splits], *([name, *map(str, numbers)] for name, numbers in rows.items())]


def findings(
    splits: Splits, pictures: FolderManifest, captions: CaptionFile | None = None
) -> list[str]:
    """The first split is the one that is trained on."""
    posts = [post for split in splits.values() for post in split]
    named = {pictures.hashes[name]: name for name in sorted(pictures.hashes, reverse=True)}

    def pictures_of(post: Post) -> tuple[str, ...]:
        """One name for all files with the same content."""
        return tuple(named.get(pictures.hashes.get(name, ""), name) for name in post.images)

    found = [
        f"{name}: {problem.rstrip('.')}. Its posts stay in, without a picture."
        for name, problem in pictures.problems.items()
    ]
    found += _leaks(splits, "texts", lambda post: [post.text], normalised)
    found += _leaks(splits, "pictures", pictures_of, str)
    found += _absent_labels(splits)
    found += _contradictions(posts, pictures_of)
    found += _misspelt_labels(posts)
    found += _placeholders("picture", [(n, p.text) for p in posts for n in pictures_of(p)])
    if captions:
        captioned = [(captions.find(n), n) for n in sorted({n for p in posts for n in p.images})]
        found += _placeholders("caption", captioned)
        if without := [name for caption, name in captioned if not caption]:
            found.append(f"{len(without)} pictures have no caption, such as {without[0]}.")
    for name, split in splits.items():
        found += _order_shortcut(name, split)
        if lists_unrelated(split) and (unlisted := sum(map(_unlisted_pairs, split))):
            found.append(
                f"{name} lists unrelated pairs, so the {unlisted} pairs that it does not list are "
                "unlabelled, and left out."
            )
        if overlapping := sum(map(_has_overlap, split)):
            found.append(f"{name}: {overlapping} posts have entities that overlap.")
    return found


def _leaks(
    splits: Splits, kind: str, values: Callable[[Post], Sequence[str]], key: Callable[[str], str]
) -> Iterator[str]:
    keyed = {
        name: {key(found): found for post in posts for found in values(post) if found}
        for name, posts in splits.items()
    }
    for one, other in combinations(splits, 2):
        if shared := keyed[one].keys() & keyed[other].keys():
            pairs = [(keyed[one][key], keyed[other][key]) for key in sorted(shared)]
            example = " and ".join(f"{text!r:.60}" for text in dict.fromkeys(pairs[0]))
            near = sum(first.strip() != second.strip() for first, second in pairs)
            yield f"{len(shared)} {kind} stand in both {one} and {other}, such as {example}." + (
                f" {near} of them differ only by a link, an RT prefix, case or spacing."
                * bool(near)
            )


def _absent_labels(splits: Splits) -> Iterator[str]:
    """Of a split that is labelled for some types only, the others are known to be absent."""

    def lacking(name: str, labels: Iterable[str]) -> list[str]:
        return [
            label
            for label in sorted(labels)
            if not label.startswith("entity ")
            or any(post.is_labelled_for(label.removeprefix("entity ")) for post in splits[name])
        ]

    (first, known), *rest = ((name, label_counts(posts)) for name, posts in splits.items())
    for name, counts in rest:
        for label in lacking(first, counts.keys() - known.keys()):
            yield f"{name} has the {label} {counts[label]} times, and {first} never."
        if absent := lacking(name, known.keys() - counts.keys()):
            yield f"{name} has no {', no '.join(absent)}, so its scores say nothing of those."


def _contradictions(posts: Sequence[Post], pictures_of: Callable[[Post], object]) -> Iterator[str]:
    labellings = defaultdict(set)
    for post in filter(lambda post: post.is_typed, posts):
        labellings[post.text, pictures_of(post), post.labelled_types].add(frozenset(post.entities))
    if texts := [text for (text, *_), found in labellings.items() if len(found) > 1]:
        yield f"{len(texts)} posts have copies with other entities, such as {texts[0]!r:.60}."


def _unlisted_pairs(post: Post) -> int:
    listed = {frozenset((relation.head, relation.tail)) for relation in post.relations}
    return comb(len(post.entities), 2) - len(listed)


def _misspelt_labels(posts: Sequence[Post]) -> Iterator[str]:
    spellings = defaultdict(list)
    for label in sorted(label_counts(posts)):
        spellings[unicodedata.normalize("NFKC", label).casefold().rstrip(".")].append(label)
    for labels in spellings.values():
        if len(labels) > 1:
            yield f"The {' and the '.join(labels)} are learnt as two labels. Spell them alike."


def _placeholders(kind: str, uses: Sequence[tuple[str | None, str]]) -> Iterator[str]:
    for shared, users in shared_widely(uses, max(_MANY, _SHARE * len(uses))).items():
        yield (
            f"The {kind} {shared!r:.80} stands for {users} different posts. "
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
