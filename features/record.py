"""What an extractor is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from ..corpus.words import encodable

# Named arrays for one picture or text. Only their first axis may differ between records.
Record = dict[str, np.ndarray]
Extract = Callable[[Sequence[Any]], list[Record]]


@dataclass(frozen=True)
class ImageInput:
    """One picture, with the records of the features that the extractor reads, by their names.

    `names` are what the posts call it. An extractor that needs no pixels may be given none.
    """

    pixels: Image.Image | None
    features: Mapping[str, Record] = field(default_factory=dict)
    names: Sequence[str] = ()

    @property
    def image(self) -> Image.Image:
        """Upright, and in RGB."""
        assert self.pixels is not None
        return self.pixels

    def crops(self) -> list[Image.Image]:
        """One for each box of `regions`."""
        width, height = self.image.size
        boxes = self.features.get("regions", {}).get("boxes", np.zeros((0, 4)))
        crops = []
        for left, top, right, bottom in (boxes * [width, height, width, height]).tolist():
            x, y = min(round(left), width - 1), min(round(top), height - 1)
            box = (x, y, max(round(right), x + 1), max(round(bottom), y + 1))
            crops.append(self.image.crop(box))
        return crops


def text_record(texts: Sequence[str]) -> Record:
    # HDF5's strings can hold neither a NUL nor half an emoji.
    storable = [encodable(text.replace("\0", " ")) for text in texts]
    return {"text": np.array(storable, dtype=str)}


def texts_of(record: Record | None) -> list[str]:
    return record["text"].tolist() if record else []
