"""Label Studio's tasks, and the labelling config that shows them."""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from PIL import Image

from ...corpus.pictures import preview_url
from ...corpus.post import Post
from ...corpus.readers.label_studio import PREVIEWS


def task_of(post: Post, fields: Mapping[str, Any], score: float | None = None) -> dict[str, Any]:
    """The post's entities and relations become pre-annotations, and `fields` the task's data."""
    data = {key: value for key, value in fields.items() if key not in ("entities", "relations")}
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
    prediction = {"model_version": "sidelight", "result": results}
    return {
        "data": data | {"text": post.text},
        "predictions": [prediction | ({} if score is None else {"score": score})],
    }


def previews(pictures: Sequence[Image.Image]) -> dict[str, list[str]]:
    """The pictures go inside the task, so that Label Studio needs no storage set up.

    It never opens a task whose list is empty, so a post without a picture gets a blank one.
    """
    return {PREVIEWS: list(map(preview_url, pictures or [Image.new("RGB", (640, 8), "white")]))}


def labelling_config(entities: Sequence[str], relations: Sequence[str], *, pictures: bool) -> str:
    view = ElementTree.Element("View")
    if relations:
        group = ElementTree.SubElement(view, "Relations")
        group.extend([ElementTree.Element("Relation", value=label) for label in relations])
    group = ElementTree.SubElement(view, "Labels", name="label", toName="text")
    group.extend([ElementTree.Element("Label", value=label) for label in entities])
    ElementTree.SubElement(view, "Text", name="text", value="$text")
    if pictures:
        ElementTree.SubElement(view, "Image", name="picture", valueList=f"${PREVIEWS}")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"
