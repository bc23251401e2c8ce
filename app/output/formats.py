"""The formats that `sidelight predict` writes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from ...corpus.post import Post, json_line
from .label_studio import task_of
from .spreadsheets import BYTE_ORDER_MARK, csv_rows


@dataclass(frozen=True)
class Outcome:
    """`number` counts the input's posts from 1. A post that could not be read at all is None."""

    number: int
    post: Post | None
    error: str | None = None


@dataclass(frozen=True)
class Format:
    render: Callable[[Outcome], str]
    opening: str = ""
    closing: str = ""


def output_fields(outcome: Outcome) -> dict[str, Any]:
    """`error` is ours alone, so that an input's own is neither lost nor taken for a failure."""
    fields = outcome.post.to_dict() if outcome.post else {}
    fields = {"original_error" if key == "error" else key: value for key, value in fields.items()}
    return fields | ({"error": outcome.error} if outcome.error else {})


def _as_json_line(outcome: Outcome) -> str:
    return json_line(output_fields(outcome)) + "\n"


_COLUMNS = (
    *("post", "id", "kind", "label", "score", "text", "start", "end"),
    *("tail_text", "tail_start", "tail_end", "error"),
)
# What a spreadsheet keeps as it is: no leading zero, and at most 15 digits.
_NUMBER = re.compile(r"-?(?=.{1,15}$)(0|[1-9][0-9]*)(\.(?!0{6})[0-9]+)?")


def _passed(value: Any) -> Any:
    """An input's field as a cell. A table's numbers were read as text."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return Decimal(value)
    return json_line(value) if isinstance(value, list | tuple | dict) else value


def _as_csv(fields: Sequence[str], outcome: Outcome) -> str:
    post = outcome.post or Post("")
    spans = [{"text": e.text, "start": e.start, "end": e.end} for e in post.entities]
    rows: list[dict[str, Any]] = (
        [{"kind": "error", "error": outcome.error}] if outcome.error else []
    )
    rows += [
        {"kind": "entity", "label": entity.label, "score": entity.score, **span}
        for entity, span in zip(post.entities, spans, strict=True)
    ]
    rows += [
        {"kind": "relation", "label": r.label, "score": r.score, **spans[r.head]}
        | {f"tail_{key}": value for key, value in spans[r.tail].items()}
        for r in post.relations
    ]
    if "image_text" in fields and isinstance(found := post.extra.get("image_entities"), list):
        rows += [{"kind": "image_entity", **entity} for entity in found if isinstance(entity, dict)]
    shared = {"post": outcome.number, "id": post.id}
    passed = [_passed({**post.extra, "image": post.image}.get(name)) for name in fields]
    return csv_rows([*map((shared | row).get, _COLUMNS), *passed] for row in rows)


def _as_label_studio(outcome: Outcome) -> str:
    task = task_of(outcome.post or Post(""), output_fields(outcome))
    return ("\n" if outcome.number == 1 else ",\n") + json_line(task)


def make_format(name: str, extra_fields: Sequence[str] = ()) -> Format:
    """The posts' `extra_fields`, such as their date, become further columns of a table."""
    if name == "label-studio":
        return Format(_as_label_studio, opening="[", closing="\n]\n")
    if name == "csv":
        fields = ["image", *extra_fields]
        header = [
            *_COLUMNS,
            *(f"input_{field}" if field in _COLUMNS else field for field in fields),
        ]
        return Format(partial(_as_csv, fields), opening=BYTE_ORDER_MARK + csv_rows([header]))
    return Format(_as_json_line)
