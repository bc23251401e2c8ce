"""Small JPEG copies of the pictures."""

from typing import Literal

import numpy as np
from pydantic import Field

from ...corpus.pictures import small_jpeg
from ..declaration import Feature
from ..record import Extract, ImageInput, Record


class Thumbnails(Feature):
    """Small pictures for the report."""

    version = 1

    backend: Literal["pillow", "none"] = "pillow"
    size: int = Field(default=192, ge=16, le=1024)

    def load(self, weights: None, device: None) -> Extract:
        def thumbnail(picture: ImageInput) -> Record:
            return {"jpeg": np.frombuffer(small_jpeg(picture.image, self.size), np.uint8)}

        return lambda pictures: list(map(thumbnail, pictures))
