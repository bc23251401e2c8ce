"""A caption's contextual token vectors, from ALBERT (VDAIN, eq. 4)."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from pydantic import Field

from ..declaration import Input, TextFeature
from ..record import Extract, Record
from ..weights import loading


class CaptionVectors(TextFeature):
    """The captions' token vectors."""

    version = 1
    reads: ClassVar = {"captions": ("text",), "region_captions": ("text",)}
    inputs: ClassVar = {"captions": Input("vectors")}
    batch_size = 256

    backend: Literal["transformers", "none"] = "transformers"
    model: str = "albert/albert-base-v2"
    max_tokens: int = Field(default=64, ge=3, le=512)
    precision: Literal["float32", "half"] = "half"

    def load(self, weights: Any, device: Any) -> Extract:
        import torch
        from transformers import AutoModel, AutoTokenizer

        from ..pretrained import load_pretrained
        from ..runtime import Runtime, pack_linears

        runtime = Runtime.of(self.precision, device)
        model = runtime.prepare(load_pretrained(AutoModel, weights, "caption_vectors.model"))
        pack_linears(model)
        with loading(weights, "caption_vectors.model"):
            tokenizer = AutoTokenizer.from_pretrained(weights, trust_remote_code=False)

        @torch.inference_mode()
        def extract(captions: Sequence[str]) -> list[Record]:
            ids = tokenizer(list(captions), truncation=True, max_length=self.max_tokens).input_ids
            vectors, groups = {}, defaultdict(list)
            # On a GPU, captions of one length go together, so that nothing is padded. On a CPU
            # each goes alone, so that no bit of it depends on the others.
            for index, row in enumerate(ids):
                groups[len(row) if runtime.batched else index].append(index)
            for indices in groups.values():
                tokens = torch.tensor([ids[index] for index in indices], device=runtime.device)
                states = model(input_ids=tokens).last_hidden_state.half().cpu().numpy()
                vectors.update(zip(indices, states, strict=True))
            return [{"vectors": vectors[index]} for index in range(len(ids))]

        return extract
