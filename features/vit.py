"""Every ViT layer, averaged over its tokens, for a picture and its crops (VDAIN, eq. 1-2).

The ViT is frozen and eq. 2 pools before it learns anything, so these vectors lose nothing.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers import AutoImageProcessor, AutoModel

from .pretrained import load_pretrained
from .record import Extract, Record, View
from .runtime import Runtime
from .settings import VitSettings
from .weights import loading


def load(settings: VitSettings, weights: Path, device: torch.device) -> Extract:
    runtime = Runtime.of(settings.precision, device)
    model = load_pretrained(AutoModel, weights, "vit.model")
    model = runtime.place(getattr(model, "vision_model", model))  # CLIP has a text tower too.
    runtime.quantise_linears(model)
    with loading(weights, "vit.model"):
        processor: Any = AutoImageProcessor.from_pretrained(weights, trust_remote_code=False)

    def prepare(view: View) -> Tensor:
        return processor(images=[view.picture, *view.crops()], return_tensors="pt").pixel_values

    def pool(pixels: Tensor) -> Any:
        states = model(pixel_values=pixels, output_hidden_states=True).hidden_states
        layers = torch.stack([state.float().mean(dim=1) for state in states[1:]], dim=1)
        return layers.half().cpu().numpy()  # (pictures and crops, layers, width)

    def extract(views: Sequence[View]) -> list[Record]:
        return [{"layers": np.stack(own)} for own in runtime.in_batches(views, prepare, pool)]

    with loading(weights, "vit.model"):  # Another kind of model shows only when it runs.
        if extract([View(Image.new("RGB", (32, 32)))])[0]["layers"].ndim != 3:
            raise ValueError("its layers are not sequences of tokens")
    return extract
