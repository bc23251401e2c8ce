"""The formats that `sidelight predict` writes."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from ...corpus.post import Post, json_line
from ...corpus.words import encodable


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


def _fields(outcome: Outcome) -> dict[str, Any]:
    """`error` is ours alone, so that an input's own is neither lost nor taken for a failure."""
    fields = outcome.post.to_dict() if outcome.post else {}
    fields = {"original_error" if key == "error" else key: value for key, value in fields.items()}
    return fields | ({"error": outcome.error} if outcome.error else {})


def _as_json_line(outcome: Outcome) -> str:
    return json_line(_fields(outcome)) + "\n"


_COLUMNS = (
    *("post", "id", "kind", "label", "score", "text", "start", "end"),
    *("tail_text", "tail_start", "tail_end", "error"),
)
_NEGATIVE = re.compile(r"-\d+([.,]\d+)*([eE][-+]?\d+)?%?")
# What a spreadsheet keeps as it is: no leading zero, and at most 15 digits.
_NUMBER = re.compile(r"-?(?=.{1,15}$)(0|[1-9][0-9]*)(\.(?!0{6})[0-9]+)?")


def _cell(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula, as every @handle does."""
    if not isinstance(value, str) or _NEGATIVE.fullmatch(value):
        return value
    text = encodable(value)
    starts_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(
        tuple("=+-@＝＋－＠")
    )
    return f"'{text}" if starts_formula else text


def _csv_rows(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    # Every text is quoted, so that a spreadsheet which splits at semicolons cannot cut one open.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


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
    return _csv_rows([*map((shared | row).get, _COLUMNS), *passed] for row in rows)


def _as_label_studio(outcome: Outcome) -> str:
    post = outcome.post or Post("")
    data = {k: v for k, v in _fields(outcome).items() if k not in ("entities", "relations")}
    results: list[dict[str, Any]] = [
        {
            "id": f"e{index}",
            "type": "labels",
            "from_name": "label",
            "to_name": "text",
            "value": {
                "start": e.start,
                "end": e.end,
                "text": e.text,
                "labels": [e.label] if e.label else [],
            },
        }
        | ({} if e.score is None else {"score": e.score})
        for index, e in enumerate(post.entities)
    ]
    results += [
        {"type": "relation", "from_id": f"e{r.head}", "to_id": f"e{r.tail}"}
        | {"direction": "right", "labels": [r.label]}
        for r in post.relations
    ]
    task = {
        "data": data | {"text": post.text},
        "predictions": [{"model_version": "sidelight", "result": results}],
    }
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
        # Without the byte order mark, Excel takes UTF-8 for the system's code page.
        return Format(partial(_as_csv, fields), opening="\ufeff" + _csv_rows([header]))
    return Format(_as_json_line)
