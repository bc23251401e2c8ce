"""Label Studio's tasks.

Of several annotations, the one marked as ground truth counts, or else the last. A task with none
is left out of a corpus, since it would teach that it holds no entities.
"""

import re
from collections.abc import Iterator
from typing import Any

from ..errors import SidelightError
from ..post import optional, required
from .reading import Reading

# The copies of its pictures that `sidelight pick` puts into a task.
PREVIEWS = "picture_previews"
_ONLY_IN_JSON_MIN = {"annotation_id", "annotator"}
_TEXT_FILE = re.compile(r"/data/(upload|local-files)/.*|\w+://\S+\.txt(\?\S*)?")


def matches(task: Any) -> bool:
    if not isinstance(task, dict):
        return False
    if "data" not in task and task.keys() >= _ONLY_IN_JSON_MIN:
        raise SidelightError("this is a JSON-MIN export, which loses spans. Export as JSON.")
    return isinstance(task.get("data"), dict) and "text" not in task


def as_native(task: Any, reading: Reading) -> dict[str, Any] | None:
    fields = ({"id": task["id"]} if "id" in task else {}) | reading.renamed(task["data"])
    fields.pop(PREVIEWS, None)
    if _TEXT_FILE.fullmatch(text := required(fields, "text", str)):
        raise SidelightError(
            f"the export holds a file's path, {text!r:.60}, in place of its text. Put each file's "
            "text under `data`, or import the texts into Label Studio as a list of tasks."
        )
    annotations = optional(task, "annotations", list) or []
    usable = [a for a in annotations if isinstance(a, dict) and not a.get("was_cancelled")]
    if not usable and reading.unlabelled:
        return fields
    if not usable:
        state = "cancelled" if annotations else "not annotated"
        reading.notes[f"tasks are {state}, and left out"] += 1
        return None
    several = len(usable) > 1
    reading.notes["tasks have several annotations; the ground truth or the last counts"] += several
    chosen = [annotation for annotation in usable if annotation.get("ground_truth")] or usable
    results = optional(chosen[-1], "result", list) or []
    spans = [result for result in results if optional(result, "type", str) == "labels"]
    others = [result for result in results if result.get("type") not in ("labels", "relation")]
    reading.notes["results are neither labels nor relations, and are left out"] += len(others)
    if not spans and any("start" in (optional(result, "value", dict) or ()) for result in others):
        return fields  # Its spans are of a kind that is not read, so it is not labelled with none.
    indices = {optional(result, "id", str, int): index for index, result in enumerate(spans)}
    return fields | {
        "entities": [_entity(required(result, "value", dict), reading) for result in spans],
        "relations": list(_relations(results, indices, reading)),
    }


def _entity(value: dict[str, Any], reading: Reading) -> dict[str, Any]:
    labels = optional(value, "labels", list) or [None]
    reading.notes["entities have several labels; the first counts"] += len(labels) > 1
    return {key: value.get(key) for key in ("start", "end", "text")} | {"label": labels[0]}


def _relations(results: list[Any], indices: dict[Any, int], reading: Reading) -> Iterator[Any]:
    for result in results:
        if result.get("type") != "relation":
            continue
        ends = [indices.get(required(result, key, str, int)) for key in ("from_id", "to_id")]
        labels = optional(result, "labels", list)
        if None in ends or not labels:
            reading.notes["arrows have no label or do not join two entities, and are left out"] += 1
            continue
        direction = optional(result, "direction", str) or "right"
        ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}.get(direction, [ends])
        yield from ({"head": h, "tail": t, "label": label} for h, t in ways for label in labels)
