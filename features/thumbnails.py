"""Small JPEG copies of the pictures, for the report."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from .record import Extract, Record, View
from .settings import ThumbnailsSettings


def thumbnail(picture: Image.Image, size: int) -> bytes:
    small = picture.copy()
    small.thumbnail((size, size))
    small.info.clear()  # A shared report must not carry the original's comments or location.
    jpeg = io.BytesIO()
    small.save(jpeg, "JPEG", quality=75)
    return jpeg.getvalue()


def load(settings: ThumbnailsSettings, weights: None, device: None) -> Extract:
    def extract(views: Sequence[View]) -> list[Record]:
        return [
            {"jpeg": np.frombuffer(thumbnail(view.picture, settings.size), np.uint8)}
            for view in views
        ]

    return extract
