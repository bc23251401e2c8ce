"""Object detection, by one of the backends in features/detectors/."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ..declaration import Feature, Input, Precision
from ..record import Extract


class Regions(Feature):
    """The top k boxes by confidence, each with its class, score and feature."""

    version = 1
    inputs: ClassVar = {"regions": Input("features")}
    paths = ("model", "weights")

    backend: Literal["detr", "torchvision", "detectron2", "none"] = "detr"
    model: str = "facebook/detr-resnet-50"
    weights: str | None = None
    top_k: int = Field(default=3, ge=1, le=100)
    size: int = Field(default=512, ge=32, le=2048)
    precision: Precision = "half"

    @model_validator(mode="after")
    def _weights_go_with_faster_rcnn(self) -> Self:
        if self.weights and self.backend == "detr":
            raise ValueError("DETR does not read regions.weights; set regions.model to a folder")
        return self

    def find_weights(self, name: str, revision: str | None) -> Path | None:
        if self.backend == "detr":
            return super().find_weights(name, revision)
        return self._detector().find(self)

    def load(self, weights: Any, device: Any) -> Extract:
        detect = self._detector().load(self, weights, device)
        return lambda pictures: [
            found.top(self.top_k) for found in detect([picture.image for picture in pictures])
        ]

    def _detector(self) -> Any:
        if self.backend == "detr":
            from ..detectors import detr as backend
        elif self.backend == "torchvision":
            from ..detectors import torchvision as backend
        else:
            from ..detectors import detectron2 as backend
        return backend
