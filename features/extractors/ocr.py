"""Optical character recognition by RapidOCR, whose wheel holds its models. It runs on the CPU."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ..declaration import Feature
from ..record import Extract, ImageInput, Record, text_record


class Ocr(Feature):
    """The lines of text in each picture."""

    version = 1
    paths = ()

    backend: Literal["rapidocr", "none"] = "rapidocr"
    size: int = Field(default=640, ge=64, le=2048)
    min_score: float = Field(default=0.8, ge=0, le=1)

    def find_weights(self, name: str, revision: str | None) -> Path:
        spec = find_spec("rapidocr")
        assert spec and spec.origin
        return Path(spec.origin).with_name("models") / "PP-OCRv6_rec_small.onnx"

    def load(self, weights: Any, device: Any) -> Extract:
        from ...corpus import onnx_runtime  # noqa: F401

        # isort: split
        from rapidocr import RapidOCR

        engine: Any = RapidOCR(
            params={
                # Without these paths it would download any model that it does not find.
                "Det.model_path": str(weights.with_name("PP-OCRv6_det_small.onnx")),
                "Rec.model_path": str(weights),
                "Global.use_cls": False,
                "Global.log_level": "error",
                "Global.text_score": self.min_score,
                "Det.limit_type": "max",
                "Det.limit_side_len": self.size,
            }
        )

        def read(picture: ImageInput) -> Record:
            # RapidOCR fails on a very narrow picture, so that gets a margin.
            least = max(32, max(picture.image.size) // 8)
            width, height = (max(side, least) for side in picture.image.size)
            lines = getattr(engine(picture.image.crop((0, 0, width, height))), "txts", None)
            return text_record([line.strip() for line in lines or ()])

        return lambda pictures: list(map(read, pictures))
