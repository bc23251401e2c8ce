"""doccano's rows. Its offsets count UTF-16 units, and its relations name entities by id."""

from typing import Any

from ..errors import SidelightError
from ..post import optional, required
from .offsets import Utf16


def matches(row: dict[str, Any]) -> bool:
    label, entities = row.get("label"), row.get("entities")
    spans = isinstance(label, list) and all(isinstance(span, list) for span in label)
    return (spans and not entities) or (
        isinstance(entities, list)
        and any(isinstance(e, dict) and "start_offset" in e for e in entities)
    )


def as_native(row: dict[str, Any]) -> dict[str, Any]:
    units = Utf16(required(row, "text", str))
    marked = row.get("entities") or [_from_triple(span) for span in row["label"]]
    entities, places = [], {}
    for place, entity in enumerate(marked):
        start, end = units.span(*(required(entity, k, int) for k in ("start_offset", "end_offset")))
        entities.append({"start": start, "end": end, "label": entity.get("label")})
        places[optional(entity, "id", int, str)] = place

    def place_of(relation: Any, key: str) -> int:
        if (wanted := required(relation, key, int, str)) not in places:
            raise SidelightError(f'a relation has "{key}" {wanted}, and no entity has that id.')
        return places[wanted]

    relations = [
        {
            "head": place_of(r, "from_id"),
            "tail": place_of(r, "to_id"),
            "label": required(r, "type", str),
        }
        for r in optional(row, "relations", list) or ()
    ]
    rest = {key: value for key, value in row.items() if key != "label" or row.get("entities")}
    return rest | {"entities": entities, "relations": relations}


def _from_triple(span: list[Any]) -> dict[str, Any]:
    if len(span) != 3:
        raise SidelightError(f'"label" holds [start, end, "TYPE"], not {span!r:.40}.')
    return dict(zip(("start_offset", "end_offset", "label"), span, strict=True))
