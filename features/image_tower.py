"""A vision transformer of transformers, or the image tower of a CLIP or SigLIP, as an extractor."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers import AutoImageProcessor, AutoModel

from .pretrained import load_pretrained
from .record import ImageInput
from .runtime import Runtime
from .weights import loading


def load_image_tower(
    weights: Path, setting: str, runtime: Runtime, *, layers: bool
) -> Callable[[Sequence[ImageInput]], list[np.ndarray]]:
    """Gives a row for the picture and for each of its crops: the model's own pooled output, or with
    `layers` each layer's mean over its tokens.
    """
    model = load_pretrained(AutoModel, weights, setting, pooler=not layers)
    model = runtime.prepare(getattr(model, "vision_model", model))
    runtime.quantise_linears(model)
    with loading(weights, setting):
        processor: Any = AutoImageProcessor.from_pretrained(weights, trust_remote_code=False)

    def preprocess(picture: ImageInput) -> Tensor:
        return processor(images=[picture.image, *picture.crops()], return_tensors="pt").pixel_values

    def run(pixels: Tensor) -> Any:
        output = model(pixel_values=pixels, output_hidden_states=layers)
        if not layers:
            return output.pooler_output.flatten(1).half().cpu().numpy()
        means = [state.float().mean(dim=1) for state in output.hidden_states[1:]]
        return torch.stack(means, dim=1).half().cpu().numpy()

    def extract(pictures: Sequence[ImageInput]) -> list[np.ndarray]:
        return list(map(np.stack, runtime.in_batches(pictures, preprocess, run)))

    with loading(weights, setting):  # Another kind of model shows only when it runs.
        if extract([ImageInput(Image.new("RGB", (32, 32)))])[0].ndim != 2 + layers:
            raise ValueError("its layers are not sequences of tokens")
    return extract
