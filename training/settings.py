"""The `train` section of params.yaml. Nothing here imports torch."""

from typing import Annotated, Literal

from pydantic import Field

from ..corpus.section import Section


class TrainSettings(Section):
    start_from: str | None = None
    epochs: int = Field(default=6, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    batch_size: int = Field(default=16, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    layer_decay: float = Field(default=0.85, gt=0, le=1)
    frozen_layers: int = Field(default=0, ge=0)
    head_rate_factor: float = Field(default=5.0, gt=0)
    entity_rate_factor: Literal["auto"] | Annotated[float, Field(gt=0)] = "auto"
    weight_decay: float = Field(default=0.01, ge=0)
    warmup: float = Field(default=0.1, ge=0, le=1)
    max_gradient_norm: float = Field(default=1.0, gt=0)
    adversarial: float = Field(default=1.0, ge=0)
    adversarial_share: float = Field(default=0.2, gt=0, le=1)
    sparse_backward: float = Field(default=0.002, ge=0, lt=1)
    picture_dropout: float = Field(default=0.1, ge=0, lt=1)
    evaluate_from: int = Field(default=1, ge=1)
    keep_from: int = Field(default=1, ge=1)
    tune_bias: bool = True
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    cuda_graphs: Literal["auto"] | bool = "auto"
