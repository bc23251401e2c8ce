"""Rows of JSON objects, from whichever tool: in JSON Lines, a JSON list or Parquet.

Each row is told apart on its own, since a first row without entities looks the same in all.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ..post import Post
from . import doccano, label_studio, pairs, prodigy, token_rows
from .lines import Failure, attempt
from .offsets import CODE_POINTS, UTF16, Row, posts_of
from .reading import Reading

# A row's location in its file, and its value.
Located = tuple[str, Any]


def read(objects: Iterable[Located | Failure], reading: Reading) -> Iterator[Post | Failure]:
    objects = iter(objects)
    first = next(objects, None)
    if first is None:
        return
    of_pairs = not isinstance(first, Failure) and pairs.matches(first[1])
    build = _pair_row if of_pairs else _row
    rows = (
        item if isinstance(item, Failure) else attempt(item[0], build, *item, reading)
        for item in chain([first], objects)
    )
    posts = posts_of(rows, reading)
    yield from pairs.merged(posts) if of_pairs else posts


def _pair_row(location: str, value: Any, reading: Reading) -> Row:
    return Row.of(location, pairs.as_native(value, reading))


def _row(location: str, value: Any, reading: Reading) -> Row | None:
    unit = CODE_POINTS
    if label_studio.matches(value):
        fields = label_studio.as_native(value, reading)
    elif token_rows.matches(value, reading):
        fields = reading.renamed(token_rows.as_native(value, reading))
    elif prodigy.matches(fields := reading.renamed(value)):
        fields = prodigy.as_native(fields, reading)
    elif key := doccano.spans_key(fields):
        unit = UTF16 if doccano.counts_utf16(fields, key) else unit
        fields = doccano.as_native(fields, key)
    return None if fields is None else Row.of(location, fields, unit)
