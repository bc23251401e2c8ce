"""Offsets that count UTF-16 units or grapheme clusters, to offsets that count code points.

Tools differ in their unit, and no export states it. An entity's `text` tells which it is. Without
one, the unit is the one that puts the most of a file's spans on the edges of words.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, islice
from typing import Any

import regex

from ..errors import SidelightError
from ..post import MAX_CHARACTERS, Post, optional, required
from ..words import split_words
from .lines import Failure, attempt
from .reading import Reading

CODE_POINTS, UTF16, GRAPHEMES = UNITS = ("code points", "UTF-16 units", "grapheme clusters")
Spans = list[tuple[int, int]]
# Bounds the memory of a streamed file.
_ROWS_AHEAD = 10_000


@dataclass(frozen=True)
class Row:
    """A post's fields, and its entities' spans under each unit that can hold, the usual first."""

    location: str
    fields: dict[str, Any]
    spans: dict[str, Spans]

    @classmethod
    def of(cls, location: str, fields: dict[str, Any], usual: str = CODE_POINTS) -> "Row":
        entities = fields.get("entities")
        text = required(fields, "text", str)
        if not (isinstance(entities, list) and entities) or len(text) > MAX_CHARACTERS:
            return cls(location, fields, {usual: []})
        given = [(required(e, "start", int), required(e, "end", int)) for e in entities]
        quotes = [optional(entity, "text", str) for entity in entities]
        units = dict.fromkeys([usual, *UNITS])
        inside = {unit: spans for unit in units if (spans := _convert(text, given, unit))}
        fitting = {
            unit: spans
            for unit, spans in inside.items()
            if all(_quotes(q, text[a:b]) for q, (a, b) in zip(quotes, spans, strict=True))
        }
        if inside and not fitting:
            raise SidelightError(
                "an entity's offsets do not slice its text. Was the text edited after labelling?"
            )
        return cls(location, fields, fitting or {usual: given})  # `Post` refuses what is outside.

    @property
    def is_ambiguous(self) -> bool:
        return len(set(map(tuple, self.spans.values()))) > 1

    def post(self, unit: str) -> Post:
        if not (spans := self.spans[unit]):
            return Post.from_dict(self.fields)
        entities = [
            entity | {"start": start, "end": end}
            for entity, (start, end) in zip(self.fields["entities"], spans, strict=True)
        ]
        return Post.from_dict(self.fields | {"entities": entities})


def posts_of(rows: Iterable[Row | Failure | None], reading: Reading) -> Iterator[Post | Failure]:
    """None stands for a row that was left out."""
    rows, votes = filter(None, rows), Counter[str]()
    for first in rows:
        ambiguous = isinstance(first, Row) and first.is_ambiguous
        block = list(chain([first], islice(rows, _ROWS_AHEAD if ambiguous else 0)))
        for row in block:
            if isinstance(row, Row) and (row.is_ambiguous or 0 < len(row.spans) < len(UNITS)):
                votes.update(_edges_on_words(row))
        for row in block:
            if isinstance(row, Failure):
                yield row
                continue
            usual = next(iter(row.spans))
            unit = max(row.spans, key=votes.__getitem__)
            if row.spans[unit] != row.spans[usual]:
                reading.notes[f"posts have offsets that count {unit}"] += 1
            yield attempt(row.location, row.post, unit)


def _edges_on_words(row: Row) -> dict[str, int]:
    """Counts the spans that start and end with a word."""
    if not any(row.spans.values()):
        return {}
    words = split_words(row.fields["text"])
    starts, ends = set(words.starts), set(words.ends)
    return {
        unit: sum(start in starts and end in ends for start, end in spans)
        for unit, spans in row.spans.items()
    }


def _convert(text: str, spans: Sequence[tuple[int, int]], unit: str) -> Spans | None:
    """None if a span is empty or outside the text. An edge inside an emoji moves to its end."""
    if unit == CODE_POINTS or (text.isascii() and "\r\n" not in text):
        length, convert = len(text), int
    elif unit == UTF16:
        units = [0, *accumulate(1 + (ord(character) > 0xFFFF) for character in text)]
        length, convert = units[-1], lambda offset: bisect_left(units, offset)
    else:
        edges = [0, *(match.end() for match in regex.finditer(r"\X", text))]
        length, convert = len(edges) - 1, edges.__getitem__
    if not all(0 <= start < end <= length for start, end in spans):
        return None
    return [(convert(start), convert(end)) for start, end in spans]


def _quotes(quote: str | None, span: str) -> bool:
    """A browser collapses white space, and Label Studio writes a line break as \\n."""
    return quote is None or span.split() in (quote.split(), quote.replace("\\n", "\n").split())
