"""An exported model's encoder: ONNX Runtime runs all that follows the embeddings.

It does without transformers, whose import takes longer than all else that one post needs.
"""

from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from .attention import Prefix
from .encoder import TextEncoder
from .inputs import Pack

LAYERS = "layers.onnx"
# Its fused kernel takes longer than the sum and the norm apart.
_SLOWER = ["SkipLayerNormFusion"]


def layer_inputs(states: Tensor, pack: Pack, prefix: Prefix | None) -> dict[str, Tensor]:
    inputs = {"states": states, "rows": pack.rows, "mask": pack.mask, "places": pack.unpad}
    if prefix is None:
        return inputs
    keys, values = torch.stack([*prefix.keys]), torch.stack([*prefix.values])
    return inputs | {"owners": pack.owners, "keys": keys, "values": values, "slots": prefix.mask}


class _Embeddings(nn.Module):
    """What each of `PACKED_FAMILIES` has below its layers, under transformers' names."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        super().__init__()
        self.config = config = SimpleNamespace(**stored)
        family = config.model_type
        if family == "distilbert":
            config.hidden_size, config.num_hidden_layers = config.dim, config.n_layers
        width = config.embedding_size if family == "electra" else config.hidden_size

        def table(rows: int) -> nn.Embedding:
            return nn.Embedding.from_pretrained(torch.empty(rows, width))

        self.embeddings = parts = nn.ModuleDict()
        if family == "modernbert":
            parts["tok_embeddings"] = table(config.vocab_size)
            parts["norm"] = nn.LayerNorm(width, config.norm_eps, bias=config.norm_bias)
        else:
            parts["word_embeddings"] = table(config.vocab_size)
            parts["position_embeddings"] = table(config.max_position_embeddings)
            if family != "distilbert":
                parts["token_type_embeddings"] = table(config.type_vocab_size)
            parts["LayerNorm"] = nn.LayerNorm(width, stored.get("layer_norm_eps", 1e-12))
        if family in ("roberta", "xlm-roberta", "camembert"):
            parts.padding_idx = config.pad_token_id
        narrow = width != config.hidden_size
        self.embeddings_project = nn.Linear(width, config.hidden_size) if narrow else nn.Identity()

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        *tables, norm = self.embeddings.values()
        rows = zip(tables, (ids, positions, torch.zeros_like(ids)), strict=False)
        return self.embeddings_project(norm(sum(table(index) for table, index in rows)))


class ExportedEncoder(TextEncoder):
    def __init__(self, config: Mapping[str, Any], layers: Path) -> None:
        super().__init__(_Embeddings(config))
        from ..corpus.onnx_runtime import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # torch comes next.
        try:
            self.session: Any = onnxruntime.InferenceSession(
                layers, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER
            )
        except Exception as error:  # Its errors share no other base.
            raise ValueError(str(error)) from None

    def embed(self, pack: Pack) -> Tensor:
        return self.transformer(pack.ids, pack.positions + self.first_position)[None]

    def encode(self, pack: Pack, prefix: Prefix | None) -> Tensor:
        inputs = layer_inputs(self.embed(pack), pack, prefix)
        (states,) = self.session.run(None, {name: part.numpy() for name, part in inputs.items()})
        return torch.from_numpy(states)[0]
