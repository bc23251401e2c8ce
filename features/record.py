"""What an extractor is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from ..corpus.words import encodable

# Named arrays for one picture or caption. Only their first axis may differ between records.
Record = dict[str, np.ndarray]
Extract = Callable[[Sequence[Any]], list[Record]]


@dataclass(frozen=True)
class View:
    """A picture, and its regions' boxes as (left, top, right, bottom) fractions of its size."""

    picture: Image.Image
    boxes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))

    @classmethod
    def of(cls, picture: Image.Image, regions: Record | None) -> "View":
        return cls(picture, regions["boxes"]) if regions else cls(picture)

    def crops(self) -> list[Image.Image]:
        width, height = self.picture.size
        crops = []
        for left, top, right, bottom in (self.boxes * [width, height, width, height]).tolist():
            x, y = min(round(left), width - 1), min(round(top), height - 1)
            box = (x, y, max(round(right), x + 1), max(round(bottom), y + 1))
            crops.append(self.picture.crop(box))
        return crops


def text_record(texts: Sequence[str]) -> Record:
    # HDF5's strings can hold neither a NUL nor half an emoji.
    storable = [encodable(text.replace("\0", " ")) for text in texts]
    return {"text": np.array(storable, dtype=str)}


def label_captions(regions: Record) -> Record:
    """The detector's class names, standing in for the crops' captions."""
    return text_record(regions["labels"].tolist())
