"""MNRE and OpenNRE rows: one entity pair per line. Rows with one text and picture are one post."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..errors import SidelightError
from ..post import UNRELATED, Post, Relation, as_whole, optional, required
from ..tags import Span, join_tokens
from .lines import Failure, Line
from .reading import Reading
from .rows import parse_row, read_rows

_NAMES_FOR_UNRELATED = {"NA", "no_relation"}


def recognises(text: str) -> bool:
    try:
        return matches(parse_row(text))
    except SidelightError:
        return False


def matches(row: Any) -> bool:
    return isinstance(row, dict) and row.keys() >= {"token", "h", "t"}


def read(lines: Iterable[Line], reading: Reading) -> Iterator[Post | Failure]:
    return merged(read_rows(lines, lambda row: post_of(row, reading)))


def merged(rows: Iterable[Post | Failure]) -> Iterator[Post | Failure]:
    groups: dict[tuple[str, str | None], list[Post]] = {}
    for row in rows:
        if isinstance(row, Failure):
            yield row
        else:
            groups.setdefault((row.text, row.image), []).append(row)
    yield from map(_merge, groups.values())


def post_of(row: Any, reading: Reading) -> Post:
    tokens = required(row, "token", list)
    if not all(isinstance(token, str) for token in tokens):
        raise SidelightError('"token" must be a list of texts.')
    text, entities = join_tokens(tokens, [_span(row, end, len(tokens)) for end in "ht"])
    if entities[0] == entities[1]:
        raise SidelightError('"h" and "t" are the same tokens. A relation needs two entities.')
    label = optional(row, "relation", str) or UNRELATED
    image = optional(row, reading.image_key(list(row)) or "img_id", str, int)
    return Post(
        text,
        image=None if image in (None, "") else str(image),
        entities=entities,
        relations=(Relation(0, 1, UNRELATED if label in _NAMES_FOR_UNRELATED else label),),
    )


def _span(row: Any, end: str, tokens: int) -> Span:
    match [as_whole(edge) for edge in required(required(row, end, dict), "pos", list)]:
        case [int(first), int(last)] if 0 <= first < last <= tokens:
            return Span(first, last, None)
        case other:
            raise SidelightError(
                f'"{end}" has "pos" {other!r:.40}, which is no range within {tokens} tokens.'
            )


def _merge(rows: list[Post]) -> Post:
    entities = sorted({entity for row in rows for entity in row.entities}, key=lambda e: e.span)
    place = {entity: index for index, entity in enumerate(entities)}
    relations = dict.fromkeys(
        Relation(place[row.entities[0]], place[row.entities[1]], row.relations[0].label)
        for row in rows
    )
    return replace(rows[0], entities=tuple(entities), relations=tuple(relations))
