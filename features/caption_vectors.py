"""A caption's contextual token vectors, from ALBERT (VDAIN, eq. 4)."""

from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

from .pretrained import best_device, load_pretrained
from .record import Extract, Record
from .settings import CaptionVectorsSettings
from .weights import loading


def load(settings: CaptionVectorsSettings, weights: Path) -> Extract:
    model = load_pretrained(AutoModel, weights, "caption_vectors.model").to(best_device())
    with loading(weights, "caption_vectors.model"):
        tokenizer = AutoTokenizer.from_pretrained(weights)

    @torch.inference_mode()
    def embed(caption: str) -> Record:
        inputs = tokenizer(
            caption.encode("utf-8", "replace").decode(),
            truncation=True,
            max_length=settings.max_tokens,
            return_tensors="pt",
        )
        tokens = model(**inputs.to(model.device)).last_hidden_state[0]
        return {"vectors": tokens.half().cpu().numpy()}

    def extract(captions: Sequence[str]) -> list[Record]:
        return [embed(caption) for caption in captions]

    return extract
