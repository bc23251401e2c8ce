"""What the extractors found in a picture, for people to read."""

from collections.abc import Mapping
from dataclasses import dataclass

from .record import Record, texts_of

READABLE_FIELDS = ("text", "boxes", "labels", "scores")


@dataclass(frozen=True)
class Box:
    """`edges` are left, top, right and bottom, as fractions of the picture's size."""

    edges: list[float]
    label: str
    score: float
    caption: str


@dataclass(frozen=True)
class ImageDescription:
    """`text` has the lines that OCR read."""

    caption: str
    boxes: list[Box]
    text: str = ""


def describe(records: Mapping[str, Record]) -> ImageDescription:
    """`records` are one picture's, by feature."""
    found, crops = records.get("regions"), texts_of(records.get("region_captions"))
    columns = [found[name].tolist() for name in ("boxes", "labels", "scores")] if found else []
    boxes = [
        Box(edges, label, score, crops[index] if crops else "")
        for index, (edges, label, score) in enumerate(zip(*columns, strict=True))
    ]
    caption, text = ("\n".join(texts_of(records.get(name))) for name in ("captions", "ocr"))
    return ImageDescription(caption, boxes, text)
