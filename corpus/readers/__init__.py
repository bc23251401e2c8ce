"""Corpus files to posts. A file's first line tells its format; its name does not."""

from collections.abc import Iterator
from itertools import chain, dropwhile
from pathlib import Path

from ..errors import SidelightError
from ..post import Post
from . import conll, native, pairs
from .lines import Failure, numbered_lines

# In the order in which they are tried.
READERS = {
    "CoNLL columns": conll,
    "MNRE or OpenNRE rows": pairs,
    "JSON Lines posts": native,
}


def stream_posts(path: Path) -> Iterator[Post | Failure]:
    """Yield each post, or a failure in its place."""
    lines = dropwhile(lambda line: not line.text.strip(), numbered_lines(path))
    first = next(lines, None)
    if first is None:
        return
    for reader in READERS.values():
        if reader.recognises(first.text):
            yield from reader.read(chain([first], lines))
            return
    raise SidelightError(
        f"{path}, line {first.number}: {first.text!r:.60} starts no format that Sidelight reads. "
        f"It reads {', '.join(READERS)}."
    )


def read_posts(path: Path) -> list[Post]:
    """Read a whole file, and stop at its first mistake."""
    posts = []
    for post in stream_posts(path):
        if isinstance(post, Failure):
            raise SidelightError(f"{path}, line {post.line}: {post.reason}")
        posts.append(post)
    return posts
