"""doccano's rows, and spaCy's triples. doccano's relations name entities by id."""

from typing import Any

from ..errors import SidelightError
from ..post import optional, required

# doccano used the last two up to its version 1.2.
_KEYS = ("entities", "label", "labels", "annotations")


def spans_key(row: dict[str, Any]) -> str | None:
    """The field that holds the row's spans as triples, or with `start_offset`."""
    lists = {key: row[key] for key in _KEYS if isinstance(row.get(key), list)}
    for key, spans in lists.items():
        if any(isinstance(s, list) or (isinstance(s, dict) and "start_offset" in s) for s in spans):
            return key
        if key == "entities" and spans:  # Sidelight's own, so the other fields pass through.
            return None
    if "entities" in lists:
        return None
    return next((key for key, spans in lists.items() if not spans), None)


def counts_utf16(row: dict[str, Any], key: str) -> bool:
    """doccano does, unless its project is set otherwise. spaCy counts code points."""
    return key != "entities" or not isinstance(row[key][0], list)


def as_native(row: dict[str, Any], key: str) -> dict[str, Any]:
    spans = [_from_triple(key, span) if isinstance(span, list) else span for span in row[key]]
    indices = {optional(span, "id", int, str): index for index, span in enumerate(spans)}
    if any(type(span.get("label")) is int for span in spans):
        raise SidelightError("the labels are doccano's numbers. Export as JSONL (Text-Labels).")
    entities = [
        {"start": required(span, "start_offset", int), "end": required(span, "end_offset", int)}
        | {"label": span.get("label")}
        for span in spans
    ]

    def index_of(relation: Any, end: str) -> int:
        if (wanted := required(relation, end, int, str)) not in indices:
            raise SidelightError(f'a relation has "{end}" {wanted}, and no entity has that id.')
        return indices[wanted]

    relations = optional(row, "relations", list)
    relations = relations and [
        relation
        if isinstance(relation, dict) and "head" in relation
        else {"head": index_of(relation, "from_id"), "tail": index_of(relation, "to_id")}
        | {"label": required(relation, "type", str)}
        for relation in relations
    ]
    rest = {name: value for name, value in row.items() if name != key}
    return rest | {"entities": entities, "relations": relations}


def _from_triple(key: str, span: list[Any]) -> dict[str, Any]:
    if len(span) != 3:
        raise SidelightError(f'"{key}" holds [start, end, "TYPE"], not {span!r:.40}.')
    return dict(zip(("start_offset", "end_offset", "label"), span, strict=True))
