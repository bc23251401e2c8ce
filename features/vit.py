"""Every ViT layer, averaged over its tokens, for a picture and its crops (VDAIN, eq. 1-2).

The ViT is frozen and eq. 2 pools before it learns anything, so these vectors lose nothing.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoImageProcessor, AutoModel

from .pretrained import best_device, load_pretrained
from .record import Extract, Record, View
from .settings import VitSettings
from .weights import loading


def load(settings: VitSettings, weights: Path) -> Extract:
    model = load_pretrained(AutoModel, weights, "vit.model").to(best_device())
    with loading(weights, "vit.model"):
        processor: Any = AutoImageProcessor.from_pretrained(weights, trust_remote_code=False)

    @torch.inference_mode()
    def pool(view: View) -> Record:
        inputs = processor(images=[view.picture, *view.crops()], return_tensors="pt")
        states = model(**inputs.to(model.device), output_hidden_states=True).hidden_states
        layers = torch.stack([state.mean(dim=1) for state in states[1:]], dim=1)
        return {"layers": layers.half().cpu().numpy()}  # (1 + crops, layers, width)

    def extract(views: Sequence[View]) -> list[Record]:
        return [pool(view) for view in views]

    return extract
