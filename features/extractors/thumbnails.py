"""Small JPEG copies of the pictures."""

import io
from typing import Literal

import numpy as np
from pydantic import Field

from ..declaration import Feature
from ..record import Extract, ImageInput, Record


class Thumbnails(Feature):
    """Small pictures for the report."""

    version = 1

    backend: Literal["pillow", "none"] = "pillow"
    size: int = Field(default=192, ge=16, le=1024)

    def load(self, weights: None, device: None) -> Extract:
        def thumbnail(picture: ImageInput) -> Record:
            small, jpeg = picture.image.copy(), io.BytesIO()
            small.thumbnail((self.size, self.size))
            small.info.clear()  # A shared report must not carry a comment or a location.
            small.save(jpeg, "JPEG", quality=75)
            return {"jpeg": np.frombuffer(jpeg.getvalue(), np.uint8)}

        return lambda pictures: list(map(thumbnail, pictures))
