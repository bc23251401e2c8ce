"""Captions of the regions' crops (VDAIN, eq. 3)."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from ..record import Extract, ImageInput, Record, text_record
from .captions import Captioning


class RegionCaptions(Captioning):
    """A sentence per crop, or the detector's class name."""

    reads: ClassVar = {"regions": ("boxes", "labels")}

    backend: Literal["label", "transformers", "ofa", "none"] = "label"

    def skips(self, features: Mapping[str, Record]) -> bool:
        return "regions" not in features

    def load(self, weights: Any, device: Any) -> Extract:
        if self.backend == "label":
            return lambda pictures: [
                text_record(picture.features["regions"]["labels"].tolist()) for picture in pictures
            ]
        caption = self.captioner(weights, device, "region_captions.model")
        return lambda pictures: [
            text_record(caption(crops) if crops else [])
            for crops in map(ImageInput.crops, pictures)
        ]
