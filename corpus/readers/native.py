"""Sidelight's own JSON Lines."""

from collections.abc import Iterable, Iterator

from ..post import Post
from .lines import Failure, Line
from .rows import read_rows


def recognises(text: str) -> bool:
    return text.lstrip().startswith("{")


def read(lines: Iterable[Line]) -> Iterator[Post | Failure]:
    return read_rows(lines, Post.from_dict)
