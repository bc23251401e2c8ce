"""Faster layers for inference on an x86 CPU, most on torch's private oneDNN operators.

The 8-bit ones let no result depend on the rest of its batch. `PackedLinear`'s last bits can, as
those of torch's own products do.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI, a CPU adds two products in 16 bits. 2 × 255 × 63 is the most that fits.
_LARGEST_WEIGHT = 63
_SHAPES_KEPT = 4
_PLAIN = ("none", [], "")
_TO_FLOAT = (1.0, 0, torch.float32, *_PLAIN)
_ops: Any = torch.ops


def swap(model: nn.Module, kind: type[nn.Module], build: Callable[[Any], nn.Module]) -> None:
    for name, module in list(model.named_modules()):
        if type(module) is kind:
            model.set_submodule(name, build(module))


def row_steps(rows: Tensor) -> Tensor:
    """The step that fits each row into 8 bits."""
    return torch.maximum(rows.amax(-1, True), -rows.amin(-1, True)).clamp(1e-12) / 127


def _to_bytes(values: Tensor) -> Tensor:
    """Rounded down. torch converts a float straight to uint8 three times as slowly."""
    return values.to(torch.int16).to(torch.uint8)


class TanhGelu(nn.Module):
    """GELU's tanh approximation, as x · sigmoid(2u), which takes 40% less time than torch's."""

    def forward(self, inputs: Tensor) -> Tensor:
        scale = math.sqrt(8 / math.pi)
        twice_u = inputs.square().mul_(0.044715 * scale).add_(scale).mul_(inputs)
        return twice_u.sigmoid_().mul_(inputs)


class PackedLinear(nn.Module):
    """In single precision. On a few rows, as in generation, twice as fast as `nn.Linear`."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = _ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 256)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return _ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, *_PLAIN)


class Int8(nn.Module):
    def __init__(self, layer: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        self.scales = layer.weight.detach().flatten(1).abs().amax(1).clamp(1e-12) / _LARGEST_WEIGHT
        self.zeros = torch.zeros_like(self.scales, dtype=torch.long)
        self.offsets = self.zeros.float() if layer.bias is None else layer.bias.detach().clone()

    def whole(self, weight: Tensor) -> Tensor:
        scaled = weight.detach().movedim(0, -1) / self.scales
        return scaled.movedim(-1, 0).round().to(torch.int8).contiguous()


class Int8Linear(Int8):
    """Each row of the input is scaled to 8 bits on its own."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        self.packed = _ops.onednn.qlinear_prepack(self.whole(linear.weight), None)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        steps = row_steps(rows)
        whole = _to_bytes((rows / steps).add_(128.5))
        products = _ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, self.packed, self.scales, self.zeros, None, *_TO_FLOAT
        )
        torch.addcmul(self.offsets, products, steps, out=products)
        return products.unflatten(0, inputs.shape[:-1])


class Int8Conv(Int8):
    """For one picture at a time, and inputs that a ReLU has made positive."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__(conv)
        self.shape = (conv.stride, conv.padding, conv.dilation, conv.groups)
        # The weights' layout depends on the input's shape. In another, each call reorders them.
        prepack = partial(_ops.onednn.qconv_prepack, self.whole(conv.weight), self.scales, 1.0, 0)
        self.packed = lru_cache(_SHAPES_KEPT)(partial(prepack, *self.shape))

    def forward(self, inputs: Tensor) -> Tensor:
        # torch reduces much faster along the order in memory.
        step = max(inputs.permute(0, 2, 3, 1).amax().item(), 1e-12) / 255
        whole = _to_bytes(torch.add(torch.tensor(0.5), inputs, alpha=1 / step))
        return _ops.onednn.qconv_pointwise(
            whole,
            step,
            0,
            self.packed(inputs.shape),
            self.scales,
            self.zeros,
            self.offsets,
            *self.shape,
            *_TO_FLOAT,
        )
