"""The posts of a corpus file that can be learnt from or scored on."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from .errors import SidelightError
from .post import UNRELATED, Post
from .readers import Reading, read_posts


def read_labelled(path: Path, reading: Reading) -> list[Post]:
    return labelled_posts(read_posts(path, reading), path, reading)


def labelled_posts(posts: Sequence[Post], path: Path, reading: Reading) -> list[Post]:
    """Without the unlabelled posts, which are counted. Refuses a file that has no other."""
    if not posts:
        remarks = "".join(f" {remark}" for remark in reading.remarks(path))
        raise SidelightError(f"{path} holds no posts.{remarks} Did its export fail?")
    posts = merge_copies(posts, path, reading)
    labelled = [post for post in posts if post.entities_labelled]
    unlabelled = [post for post in posts if not post.entities_labelled]
    if not any(post.entities for post in labelled):
        raise SidelightError(
            f"{path} has no post with a labelled entity{_fields(posts)}. Labels go in `entities`; "
            "docs/formats.md lists the other fields and formats that are read."
        )
    reading.notes[f"posts are unlabelled{_fields(unlabelled)}, and left out"] += len(unlabelled)
    if any(r.label != UNRELATED for post in labelled for r in post.relations):
        unknown = sum(len(p.entities) > 1 and not p.relations_labelled for p in labelled)
        reading.notes["posts have no `relations`, and teach and test entities only"] += unknown
    return labelled


def merge_copies(posts: Iterable[Post], path: Path, reading: Reading) -> list[Post]:
    """One post of all with one id, text and picture, as a joined export has one per annotator.

    Such an export lists every post for every annotator, so a copy without entities yields.
    """
    merged: dict[object, tuple[int, Post]] = {}
    for number, post in enumerate(posts, start=1):
        key = number if post.id is None else (post.id, post.text, post.image)
        first, kept = merged.setdefault(key, (number, post))
        if first == number:
            continue
        reading.notes["posts are further copies of an id, and are merged with it"] += 1
        for one, other in zip(_labels(kept), _labels(post), strict=True):
            if one and other and one != other:
                raise SidelightError(
                    f"{path}: posts {first} and {number} are copies of the id {post.id}, and "
                    "their labels disagree. Keep the one that is right."
                )
        if _completeness(post) > _completeness(kept):
            merged[key] = number, post
    return [post for _, post in merged.values()]


def _labels(post: Post) -> tuple[set[object], set[object]]:
    entities = [(entity.span, entity.label) for entity in post.entities]
    return set(entities), {(entities[r.head], entities[r.tail], r.label) for r in post.relations}


def _completeness(post: Post) -> tuple[int, ...]:
    return len(post.relations), len(post.entities), post.relations_labelled, post.entities_labelled


def _fields(posts: Iterable[Post]) -> str:
    """Names the fields that were not read, since the labels may be in one of them."""
    names = list(dict.fromkeys(name for post in posts for name in post.extra))
    return f" (fields not read: {', '.join(names[:12])})" if names else ""
