"""Label Studio's tasks.

Of several annotations, the one marked as ground truth counts, or else the last. A task with none
is left out of a corpus, since it would teach that it holds no entities.
"""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from ..errors import SidelightError
from ..post import Post, optional, required
from .offsets import Utf16
from .reading import Reading

_ONLY_IN_JSON_MIN = {"annotation_id", "annotator"}


def matches(task: Any) -> bool:
    if isinstance(task, dict) and "data" not in task and task.keys() & _ONLY_IN_JSON_MIN:
        raise SidelightError("this is a JSON-MIN export, which loses spans. Export as JSON.")
    return isinstance(task, dict) and isinstance(task.get("data"), dict)


def post_of(task: Any, reading: Reading) -> Post | None:
    data = task["data"]
    annotations = optional(task, "annotations", list) or []
    usable = [own for own in annotations if isinstance(own, dict) and not own.get("was_cancelled")]
    if not usable and not reading.unlabelled:
        reading.notes[
            f"tasks are {'cancelled' if annotations else 'not annotated'}, and left out"
        ] += 1
        return None
    reading.notes["tasks have several annotations; the ground truth or the last counts"] += (
        len(usable) > 1
    )
    chosen = [own for own in usable if own.get("ground_truth")] or usable or [{}]
    results = optional(chosen[-1], "result", list) or []
    fields = reading.renamed(data)
    entities, places = _entities(required(fields, "text", str), results, reading)
    if picture := optional(fields, "image", str):
        fields["image"] = _picture_name(picture)
    identity = {"id": task["id"]} if "id" in task else {}
    labels = {"entities": entities, "relations": list(_relations(results, places, reading))}
    return Post.from_dict(identity | fields | labels)


def _entities(text: str, results: list[Any], reading: Reading) -> tuple[list[Any], dict[Any, int]]:
    marked = [result for result in results if optional(result, "type", str) == "labels"]
    others = [result for result in results if result.get("type") not in ("labels", "relation")]
    reading.notes["results are neither labels nor relations, and are left out"] += len(others)
    values = [required(result, "value", dict) for result in marked]
    spans = [(required(value, "start", int), required(value, "end", int)) for value in values]

    def fit(spans: list[tuple[int, int]]) -> bool:
        # It writes a line break in `value.text` as a backslash and an n.
        quotes = (optional(value, "text", str) for value in values)
        return all(
            quote is None or text[start:end] in (quote, quote.replace("\\n", "\n"))
            for quote, (start, end) in zip(quotes, spans, strict=True)
        )

    if not fit(spans):
        spans = [Utf16(text).span(*span) for span in spans]  # As its versions of 2021 counted.
        if not fit(spans):
            raise SidelightError(
                "an entity's offsets do not slice its text. Was the text edited after labelling?"
            )
    entities = []
    for value, (start, end) in zip(values, spans, strict=True):
        labels = optional(value, "labels", list) or [None]
        reading.notes["entities have several labels; the first counts"] += len(labels) > 1
        entities.append({"start": start, "end": end, "label": labels[0]})
    return entities, {optional(result, "id", str, int): p for p, result in enumerate(marked)}


def _relations(results: list[Any], places: dict[Any, int], reading: Reading) -> Iterator[Any]:
    for result in results:
        if result.get("type") != "relation":
            continue
        ends = [places.get(required(result, key, str, int)) for key in ("from_id", "to_id")]
        labels = optional(result, "labels", list)
        if None in ends or not labels:
            reading.notes["arrows have no label or do not join two entities, and are left out"] += 1
            continue
        direction = optional(result, "direction", str) or "right"
        ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}.get(direction, [ends])
        yield from ({"head": h, "tail": t, "label": label} for h, t in ways for label in labels)


def _picture_name(address: str) -> str:
    """What to look for in the picture folder. Nothing is fetched."""
    if not address.startswith(("/data/", "http://", "https://", "s3://", "gs://")):
        return address
    try:
        parts = urlsplit(address)
    except ValueError:
        return address
    return PurePosixPath(parse_qs(parts.query).get("d", [unquote(parts.path)])[0]).name
