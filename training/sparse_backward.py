"""A backward pass through linear layers that leaves out the tokens with next to no gradient.

Once most of a batch is tagged right, those are most of its tokens. They still get their gradient
through the residual connections.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class _SparseLinear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, bias: Tensor | None, lost: float, inputs: Tensor
    ) -> Tensor:
        ctx.save_for_backward(weight, inputs)
        ctx.lost = lost
        return F.linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (weight, inputs), gradient = ctx.saved_tensors, gradients[0].flatten(0, -2)
        of_weight, of_bias, _, of_inputs = ctx.needs_input_grad
        squares, order = torch.linalg.vector_norm(gradient, dim=1).square().sort()
        # Not `>=`, which would leave out a gradient that is no number, and so hide it.
        kept = order[~(squares.cumsum(dim=0) < ctx.lost * squares.sum())]
        some, rows = gradient.index_select(0, kept), inputs.flatten(0, -2)
        return (
            some.T @ rows.index_select(0, kept) if of_weight else None,
            gradient.sum(dim=0) if of_bias else None,
            None,
            rows.new_zeros(rows.shape).index_copy_(0, kept, some @ weight).view(inputs.shape)
            if of_inputs
            else None,
        )


@contextmanager
def sparse_backward(part: nn.Module, lost: float) -> Iterator[None]:
    """Around a forward pass. Each layer leaves out less than `lost` of its squared gradient."""
    layers = [layer for layer in part.modules() if type(layer) is nn.Linear] if lost else []
    for layer in layers:
        layer.forward = partial(_SparseLinear.apply, layer.weight, layer.bias, lost)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
