"""A caption's contextual token vectors, from ALBERT (VDAIN, eq. 4)."""

from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

from .pretrained import load_pretrained
from .record import Extract, Record
from .runtime import Runtime, pack_linears
from .settings import CaptionVectorsSettings
from .weights import loading


def load(settings: CaptionVectorsSettings, weights: Path, device: torch.device) -> Extract:
    runtime = Runtime.of(settings.precision, device)
    model = runtime.place(load_pretrained(AutoModel, weights, "caption_vectors.model"))
    pack_linears(model)
    with loading(weights, "caption_vectors.model"):
        tokenizer = AutoTokenizer.from_pretrained(weights, trust_remote_code=False)

    @torch.inference_mode()
    def extract(captions: Sequence[str]) -> list[Record]:
        ids = tokenizer(list(captions), truncation=True, max_length=settings.max_tokens).input_ids
        records: dict[int, Record] = {}
        # Captions of one length go together, so that nothing is padded.
        for length in {len(own) for own in ids}:
            places = [place for place, own in enumerate(ids) if len(own) == length]
            tokens = torch.tensor([ids[place] for place in places], device=runtime.device)
            vectors = model(input_ids=tokens).last_hidden_state.half().cpu().numpy()
            records |= {place: {"vectors": own} for place, own in zip(places, vectors, strict=True)}
        return [records[place] for place in range(len(ids))]

    return extract
