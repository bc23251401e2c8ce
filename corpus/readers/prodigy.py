"""Prodigy's rows: `spans`, perhaps `relations` between them, and the annotator's `answer`."""

from typing import Any

from ..post import optional, required
from .reading import Reading

_LEFT_OUT = {"reject": "rejected", "ignore": "ignored"}


def matches(row: dict[str, Any]) -> bool:
    spans = row.get("spans")
    marked = isinstance(spans, list) and all(isinstance(s, dict) and "start" in s for s in spans)
    return "entities" not in row and (marked or (spans is None and "_task_hash" in row))


def as_native(row: dict[str, Any], reading: Reading) -> dict[str, Any] | None:
    answer = optional(row, "answer", str)
    if answer in _LEFT_OUT and not reading.unlabelled:
        reading.notes[f"rows are {_LEFT_OUT[answer]}, and left out"] += 1
        return None
    if row.get("spans") is None and answer != "accept":
        return row
    entities = list(row.get("spans") or ())
    indices = {_span(entity): index for index, entity in enumerate(entities)}

    def index_of(relation: Any, end: str) -> int:
        """A relation may join words that are marked as no entity."""
        span = required(relation, end, dict)
        if _span(span) not in indices:
            indices[_span(span)] = len(entities)
            entities.append(span)
        return indices[_span(span)]

    relations = optional(row, "relations", list)
    relations = relations and [
        {"head": index_of(relation, "head_span"), "tail": index_of(relation, "child_span")}
        | {"label": relation.get("label")}
        for relation in relations
    ]
    rest = {key: value for key, value in row.items() if key != "spans" or reading.unlabelled}
    return rest | {"entities": entities, "relations": relations}


def _span(fields: Any) -> tuple[int, int]:
    return required(fields, "start", int), required(fields, "end", int)
