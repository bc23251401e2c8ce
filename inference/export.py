"""Writing a model whose encoder layers run in ONNX Runtime, in 8 bits. All else stays as it is."""

import logging
import random
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..batching.collate import collate
from ..batching.passages import Passage
from ..batching.pictures import PictureTable
from ..corpus.atomic import replacing
from ..corpus.encoders import needs_our_attention
from ..corpus.errors import SidelightError
from ..features.layers import Int8, row_steps, swap
from ..models.attention import Prefix
from ..models.encoder import PackedEncoder
from ..models.exported import LAYERS, layer_inputs
from ..models.inputs import Pack
from .model import Model

_symbolic: Any = torch.onnx.ops.symbolic


class _Linear(Int8):
    """ONNX Runtime's own quantiser has one scale per batch, so a post's answer would depend on the
    posts beside it. Here each token has its own.
    """

    def __init__(self, linear: nn.Linear, typical: Tensor) -> None:
        """`typical` holds rows such as the layer is given."""
        # A few channels are always far larger than the rest, and would take up all 8 bits. So half
        # of their excess moves into the weights (SmoothQuant, Xiao et al. 2023).
        largest = typical.abs().amax(dim=0)
        excess = (largest / largest.median().clamp(min=1e-6)).clamp(min=1).sqrt()
        linear.weight *= excess
        super().__init__(linear)
        whole = self.whole(linear.weight)
        self.weight, self.smoothing = whole.T.contiguous(), 1 / excess
        self.offsets += (linear.weight - whole * self.scales[:, None]) @ (typical.mean(0) / excess)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs * self.smoothing
        steps, zero = row_steps(rows), torch.tensor(128, dtype=torch.uint8)
        whole = _symbolic(
            "QuantizeLinear",
            (rows, steps.flatten(), zero.expand(rows.shape[1])),
            {"axis": 1},
            dtype=torch.uint8,
            shape=rows.shape,
        )
        products = _symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (whole, self.weight, torch.tensor(1.0), self.scales, zero),
            dtype=torch.float32,
            shape=(*rows.shape[:-1], len(self.scales)),
            version=1,
        )
        return products * steps + self.offsets


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float) -> Tensor:
    flat = [part.flatten(2) for part in (query, key, value)]
    return _symbolic(
        "com.microsoft::MultiHeadAttention",
        (*flat, None, mask.int()),
        {"num_heads": int(query.shape[2])},
        dtype=torch.float32,
        shape=flat[0].shape,
        version=1,
    ).unflatten(2, query.shape[2:])


class _Layers(nn.Module):
    def __init__(self, encoder: PackedEncoder, decoupled: bool) -> None:
        super().__init__()
        self.encoder, self.decoupled = encoder, decoupled

    def forward(self, *inputs: Tensor) -> Tensor:
        states, rows, mask, unpad, *rest = inputs
        owners, *prefix = rest or [unpad]
        pack = Pack(unpad, unpad, rows, mask, unpad, owners)  # Its ids are not read here.
        given = None
        if prefix:
            given = Prefix(prefix[0].unbind(), prefix[1].unbind(), prefix[2], self.decoupled)
        states = self.encoder.through(slice(None), states, pack=pack, prefix=given, attend=_attend)
        return self.encoder.finish(states)


def _typical_inputs(model: Model, table: PictureTable) -> dict[nn.Module, Tensor]:
    """Of each linear layer, on random tokens: the same channels are large on any text."""
    encoder, draw, inputs = model.network.encoder, random.Random(0), {}
    size, words = encoder.transformer.config.vocab_size, min(24, model.max_length)
    # Vocabularies start with their common tokens.
    texts = [[(int((size - 1) ** draw.random()),) for _ in range(words)] for _ in range(128)]
    hooks = [
        module.register_forward_pre_hook(lambda layer, given: inputs.update({layer: given[0][0]}))
        for module in encoder.modules()
        if isinstance(module, nn.Linear)
    ]
    encoder(collate([Passage(text) for text in texts], model.tokenizer, model.max_length, table))
    for hook in hooks:
        hook.remove()
    return inputs


def check_exportable(model: Model) -> None:
    if not isinstance(encoder := model.network.encoder, PackedEncoder):
        family = encoder.transformer.config.model_type
        raise SidelightError(needs_our_attention(family, "An export"))


@torch.no_grad()
def export(model: Model, folder: Path) -> None:
    """Write the model to `folder`, with its layers in ONNX. `model` cannot be used afterwards."""
    network, encoder, width = model.network, model.network.encoder, model.network.encoder.width
    check_exportable(model)
    assert isinstance(encoder, PackedEncoder)
    passages = [Passage([(model.tokenizer.unknown,)] * words) for words in (3, 5, 9)]
    table = PictureTable({}.__getitem__, network.widths, model.device)
    (pack,) = collate(passages, model.tokenizer, model.max_length, table).packs
    keys = [torch.zeros(len(passages), 2, width)] * (network.prefix.depth if network.prefix else 1)
    prefix = Prefix(keys, keys, torch.ones(len(passages), 2, dtype=torch.bool))
    inputs = layer_inputs(
        torch.zeros(1, len(pack.ids), width), pack, prefix if network.prefix else None
    )
    varying = {"states": [1], "rows": [0, 1], "mask": [0, 1], "keys": [1, 2], "values": [1, 2]}
    varying["slots"] = [0, 1]
    shapes = tuple(
        dict.fromkeys(varying.get(name, [0]), torch.export.Dim.DYNAMIC) for name in inputs
    )
    typical = _typical_inputs(model, table)
    swap(encoder.blocks, nn.Linear, lambda linear: _Linear(linear, typical.pop(linear)))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program: Any = torch.onnx.export(
            _Layers(encoder, bool(network.prefix and network.prefix.decoupled)).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            dynamic_shapes=(shapes,),
            verbose=False,
        )
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    program.model.graph.metadata_props.clear()
    with replacing(folder / LAYERS) as scratch:
        scratch.write_bytes(program.model_proto.SerializeToString())
    for name in [name for name, _ in encoder.transformer.named_children()]:
        if not name.startswith("embeddings"):
            delattr(encoder.transformer, name)
    model.save(folder, exported=True)
