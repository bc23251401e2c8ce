"""Every ViT layer, averaged over its tokens (VDAIN, eq. 1-2).

The ViT is frozen and eq. 2 pools before it learns anything, so these vectors lose nothing.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from PIL import Image

from ..declaration import Feature, Input, Precision
from ..record import Extract, ImageInput, Record
from ..weights import loading


class Vit(Feature):
    """Each ViT layer, pooled, for the picture and its crops."""

    version = 1
    reads: ClassVar = {"regions": ("boxes",)}
    inputs: ClassVar = {"vit": Input("layers")}

    backend: Literal["transformers", "none"] = "transformers"
    model: str = "google/vit-base-patch16-224"
    precision: Precision = "int8"

    def load(self, weights: Any, device: Any) -> Extract:
        import torch
        from transformers import AutoImageProcessor, AutoModel

        from ..pretrained import load_pretrained
        from ..runtime import Runtime

        runtime = Runtime.of(self.precision, device)
        model = load_pretrained(AutoModel, weights, "vit.model")
        model = runtime.prepare(getattr(model, "vision_model", model))  # CLIP has a text tower too.
        runtime.quantise_linears(model)
        with loading(weights, "vit.model"):
            processor: Any = AutoImageProcessor.from_pretrained(weights, trust_remote_code=False)

        def preprocess(picture: ImageInput) -> torch.Tensor:
            images = [picture.image, *picture.crops()]
            return processor(images=images, return_tensors="pt").pixel_values

        def pool(pixels: torch.Tensor) -> Any:
            states = model(pixel_values=pixels, output_hidden_states=True).hidden_states
            layers = torch.stack([state.float().mean(dim=1) for state in states[1:]], dim=1)
            return layers.half().cpu().numpy()  # (pictures and crops, layers, width)

        def extract(pictures: Sequence[ImageInput]) -> list[Record]:
            pooled = runtime.in_batches(pictures, preprocess, pool)
            return [{"layers": np.stack(layers)} for layers in pooled]

        with loading(weights, "vit.model"):  # Another kind of model shows only when it runs.
            if extract([ImageInput(Image.new("RGB", (32, 32)))])[0]["layers"].ndim != 3:
                raise ValueError("its layers are not sequences of tokens")
        return extract
