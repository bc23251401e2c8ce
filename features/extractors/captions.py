"""Captions of whole pictures (VDAIN, eq. 3), from a captioner or from the user's file."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from PIL import Image
from pydantic import Field, model_validator

from ...corpus.captions import CaptionFile
from ...corpus.errors import SidelightError
from ...corpus.paths import user_path
from ..declaration import Feature, Precision
from ..record import Extract, ImageInput, Record, text_record
from ..weights import loading

log = logging.getLogger(__name__)


class Captioning(Feature):
    """What `captions` and `region_captions` share."""

    version = 1

    backend: Any
    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    prompt: str = "Write a short caption for this image."
    max_tokens: int = Field(default=24, ge=1, le=256)
    beams: int = Field(default=1, ge=1, le=16)
    precision: Precision = "int8"

    @property
    def needs_pixels(self) -> bool:
        return self.backend in ("transformers", "ofa")

    def captioner(
        self, weights: Path, device: Any, setting: str
    ) -> Callable[[Sequence[Image.Image]], list[str]]:
        if self.backend == "ofa":
            from ..ofa import OfaCaptioner

            with loading(weights, setting):
                return OfaCaptioner(
                    weights, device, max_tokens=self.max_tokens, beams=self.beams
                ).caption
        from ..captioner import TransformersCaptioner

        return TransformersCaptioner(self, weights, setting, device)


class Captions(Captioning):
    """A sentence per picture."""

    paths = ("model", "file")

    backend: Literal["transformers", "ofa", "file", "none"] = "transformers"
    file: str | None = None

    @model_validator(mode="after")
    def _file_goes_with_its_backend(self) -> Self:
        if self.is_imported and not self.file:
            raise ValueError("the backend `file` needs captions.file")
        if self.file and self.needs_pixels:
            raise ValueError("captions.file is read only if captions.backend is `file`")
        return self

    @property
    def is_imported(self) -> bool:
        return self.backend == "file"

    def for_new_pictures(self) -> Self:
        """A new picture has no line in the file, so `captions.model` describes it."""
        generated = {"backend": "transformers", "file": None}
        return self.model_copy(update=generated) if self.is_imported else self

    def load(self, weights: Any, device: Any) -> Extract:
        if self.is_imported:
            return self._read_file
        caption = self.captioner(weights, device, "captions.model")
        return lambda pictures: [text_record([t]) for t in caption([p.image for p in pictures])]

    def _read_file(self, pictures: Sequence[ImageInput]) -> list[Record]:
        path = user_path(self.file or "")
        file = CaptionFile(path)
        captions = [next(filter(None, map(file.find, picture.names)), "") for picture in pictures]
        if not (count := sum(map(bool, captions))):
            raise SidelightError(
                f"{path} has a caption for none of the pictures that the posts name. "
                "Set captions.file to this corpus's captions."
            )
        log.info("captions: %d of %d pictures have one in %s", count, len(pictures), path)
        return [text_record([caption]) if caption else {} for caption in captions]
