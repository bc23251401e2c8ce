"""MNRE and OpenNRE rows: one entity pair per line. Rows with one text and picture are one post."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..errors import SidelightError
from ..post import UNLABELLED, UNRELATED, Post, Relation, as_whole, optional, required
from ..tags import Span, join_tokens
from .lines import Failure
from .reading import Reading

_NAMES_FOR_UNRELATED = {"NA", "no_relation"}


def matches(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and row.keys() >= {"h", "t"}
        and bool(row.keys() & {"token", "text"})
        and isinstance(row["h"], dict)
    )


def merged(rows: Iterable[Post | Failure]) -> Iterator[Post | Failure]:
    groups: dict[tuple[str, object], list[Post]] = {}
    for row in rows:
        if isinstance(row, Failure):
            yield row
        else:
            groups.setdefault((row.text, row.image), []).append(row)
    yield from map(_merge, groups.values())


def as_native(row: Any, reading: Reading) -> dict[str, Any]:
    """`pos` counts the items of `token` or, in a row without it, the characters of `text`."""
    if (tokens := optional(row, "token", list)) is None:
        text = required(row, "text", str)
        spans = [_span(row, end, 2 * len(text)) for end in "ht"]
        quotes = [None, None]  # `name` is often the entity's usual name, and not its words here.
    elif all(isinstance(token, str) for token in tokens):
        text, spans = join_tokens(tokens, [_span(row, end, len(tokens)) for end in "ht"])
        quotes = [text[span.start : span.end] for span in spans]
    else:
        raise SidelightError('"token" must be a list of texts.')
    if spans[0] == spans[1]:
        raise SidelightError('"h" and "t" are the same words. A relation needs two entities.')
    label = optional(row, "relation", str)
    label = UNRELATED if label in _NAMES_FOR_UNRELATED else label
    image = optional(row, reading.image_key(list(row)) or "img_id", str, int)
    return {
        "text": text,
        "image": None if image is None else str(image),
        "entities": [
            {"start": span.start, "end": span.end, "text": quote}
            for span, quote in zip(spans, quotes, strict=True)
        ],
        "relations": [{"head": 0, "tail": 1, "label": label}] if label else None,
    }


def _span(row: Any, end: str, length: int) -> Span:
    match [as_whole(edge) for edge in required(required(row, end, dict), "pos", list)]:
        case [int(first), int(last)] if 0 <= first < last <= length:
            return Span(first, last, None)
        case other:
            raise SidelightError(f'"{end}" has "pos" {other!r:.40}, which is no range in the text.')


def _merge(rows: list[Post]) -> Post:
    entities = sorted({entity for row in rows for entity in row.entities}, key=lambda e: e.span)
    indices = {entity: index for index, entity in enumerate(entities)}
    relations = dict.fromkeys(
        Relation(indices[row.entities[0]], indices[row.entities[1]], relation.label)
        for row in rows
        for relation in row.relations
    )
    return replace(rows[0], entities=tuple(entities), relations=tuple(relations) or UNLABELLED)
