"""JSON Lines: Sidelight's own posts, doccano's exports and Hugging Face rows.

Each row is told apart on its own, since a first row without entities looks the same in all.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from ..post import Post
from . import doccano, token_rows
from .lines import Failure, Line
from .reading import Reading
from .rows import read_rows


def recognises(text: str) -> bool:
    return text.lstrip().startswith("{")


def read(lines: Iterable[Line], reading: Reading) -> Iterator[Post | Failure]:
    return read_rows(lines, lambda row: post_of(row, reading))


def post_of(row: Any, reading: Reading) -> Post:
    if token_rows.matches(row):
        return Post.from_dict(reading.renamed(token_rows.as_native(row, reading)))
    fields = reading.renamed(row)
    return Post.from_dict(doccano.as_native(fields) if doccano.matches(fields) else fields)
