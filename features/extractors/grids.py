"""DEHA's global vector and its dilated 64×64 grid (section 3.1.2)."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from ..declaration import Feature, Input, Precision
from ..record import Extract


class Grids(Feature):
    """The ResNet's global vector and dilated grid."""

    version = 1
    inputs: ClassVar = {"scene": Input("scene"), "grid": Input("grid", scale="low_and_step")}

    backend: Literal["timm", "none"] = "timm"
    model: str = "timm/resnet50.a1_in1k"
    size: int = Field(default=512, ge=32, le=2048, multiple_of=32)
    channels: int = Field(default=64, ge=1)
    precision: Precision = "int8"

    def load(self, weights: Any, device: Any) -> Extract:
        from ..resnet import load_resnet

        return load_resnet(self, weights, device)
