"""What every detector gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from torch import Tensor

from ..record import Record


@dataclass(frozen=True)
class Detections:
    """In any order. Boxes are (left, top, right, bottom), as fractions of the picture's size."""

    boxes: Tensor
    scores: Tensor
    labels: list[str]
    features: Tensor

    def top(self, count: int) -> Record:
        best = self.scores.argsort(descending=True, stable=True)[:count]
        return {
            "boxes": self.boxes[best].clamp(0, 1).float().cpu().numpy(),
            "scores": self.scores[best].float().cpu().numpy(),
            "labels": np.array([self.labels[index] for index in best.tolist()], dtype=str),
            "features": self.features[best].half().cpu().numpy(),
        }


Detector = Callable[[Sequence[Image.Image]], list[Detections]]


def longest_side(size: int) -> int:
    """The limit that goes with a shortest side of `size`: 1333 for 800, as on COCO."""
    return size * 1333 // 800


def resize_for_detection(picture: Image.Image, size: int) -> Image.Image:
    scale = min(size / min(picture.size), longest_side(size) / max(picture.size))
    # A very long picture is stretched across, or a backbone would shrink it to nothing.
    width, height = (max(32, int(side * scale + 0.5)) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BILINEAR)
