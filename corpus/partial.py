"""Partial labels: a corpus of several files, each labelled for some of the entity types."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from .errors import SidelightError
from .post import Post

# If a file should hold this many of a type and holds none, chance explains that once in 150 times.
_EXPECTED = 5
_MOST_REPEATS = 5


def types_in(posts: Iterable[Post]) -> Counter[str]:
    return Counter(entity.label for post in posts for entity in post.entities if entity.label)


def names_file(key: str, file: str) -> bool:
    """A key of `corpus.types` is a file's path, or its name alone."""
    return PurePath(key) in (PurePath(file), PurePath(PurePath(file).name))


def check_types(types: Mapping[str, Sequence[str]], files: Sequence[str]) -> None:
    for key, labels in types.items():
        if (count := len({file for file in files if names_file(key, file)})) != 1:
            problem = "several of the files. Give its path" if count else "none of the files"
            raise SidelightError(f"Types are given for {key}, which is {problem}.")
        if not labels:
            raise SidelightError(f"No type is given for {key}. List those that it is labelled for.")


def with_given_types(
    posts: Sequence[Post], file: str, types: Mapping[str, Sequence[str]]
) -> list[Post]:
    """A post that lists its own types keeps them."""
    given = next((labels for key, labels in types.items() if names_file(key, file)), None)
    posts = labelled_for(posts, given) if given else posts
    for post in posts:
        if others := [
            e.label for e in post.entities if e.label and not post.is_labelled_for(e.label)
        ]:
            raise SidelightError(
                f"{file} is said to be labelled for {', '.join(post.labelled_types or ())}, but "
                f"{post.text!r:.60} has the type {others[0]}. Add that to the list."
            )
    return list(posts)


def labelled_for(posts: Iterable[Post], types: Iterable[str]) -> list[Post]:
    ordered = tuple(sorted(set(types)))
    return [replace(post, labelled_types=post.labelled_types or ordered) for post in posts]


def unmarked_types(files: Mapping[str, Sequence[Post]]) -> dict[str, list[str]]:
    """By file, the types that it never uses although the other files often do."""
    counts = {file: types_in(posts) for file, posts in files.items()}
    total = sum(counts.values(), Counter[str]())
    unmarked = {}
    for file, posts in files.items():
        if any(post.labelled_types is None for post in posts):
            unmarked[file] = [
                label
                for label in sorted(total.keys() - counts[file].keys())
                if total[label] * len(posts)
                >= _EXPECTED * sum(len(files[other]) for other in files if counts[other][label])
            ]
    return {file: labels for file, labels in unmarked.items() if labels}


def question(file: str, posts: Sequence[Post], unmarked: Sequence[str]) -> str:
    used = ",".join(sorted(types_in(posts)))
    return (
        f"{file} never uses {', '.join(unmarked)}, which the other files often do. Was it labelled "
        f"for that? Say which types it was labelled for, as in --types '{file}={used}', or in "
        "corpus.types."
    )


def repeats(posts: Sequence[Post]) -> list[int]:
    """How often an epoch has each post, so that a type which few are labelled for is learnt."""
    kinds = Counter(post.labelled_types for post in posts)
    own = {
        label: sum(count for types, count in kinds.items() if types is None or label in types)
        for label in types_in(posts)
    }
    times = dict.fromkeys(kinds, 1)
    for types in kinds:
        fewest = min((own[t] for t in own if types is None or t in types), default=len(posts))
        times[types] = min(_MOST_REPEATS, max(1, round(len(posts) / fewest) - 1))
    return [times[post.labelled_types] for post in posts]


def joined(files: Sequence[Sequence[Post]]) -> list[Post]:
    """A later file's copy of a post replaces an earlier one, unless it lacks some of its types."""
    later: dict[object, list[Post]] = {}
    kept = []
    for posts in reversed(files):
        kept.append(
            [
                post
                for post in posts
                if not any(_covers(copy, post) for copy in later.get((post.text, post.images), ()))
            ]
        )
        for post in posts:
            later.setdefault((post.text, post.images), []).append(post)
    return [post for posts in reversed(kept) for post in posts]


def _covers(later: Post, earlier: Post) -> bool:
    types = earlier.labelled_types or [None]
    has_relations = later.relations_labelled or not earlier.relations
    return has_relations and all(map(later.is_labelled_for, types))
