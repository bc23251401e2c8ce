"""Positions, which OFA never adds to its embeddings: they only bias the attention scores."""

import math

import torch
from torch import Tensor

# Fixed in the released weights, whatever max_position_embeddings says.
_FARTHEST = 1023


def absolute_bias(queries: Tensor, keys: Tensor, *, heads: int, scale_factor: float) -> Tensor:
    """Each head's scores (heads, Q, K) between projected positions (Q, width) and (K, width)."""
    queries, keys = queries.unflatten(1, (heads, -1)), keys.unflatten(1, (heads, -1))
    scale = (queries.shape[-1] * scale_factor) ** -0.5
    return torch.einsum("qhd,khd->hqk", queries * scale, keys)


def token_buckets(queries: Tensor, keys: Tensor, *, size: int) -> Tensor:
    """The row of a relative-bias table for each pair of text positions, as (Q, K).

    Offsets up to size / 2 have a row each. Longer ones share rows, on a logarithmic scale.
    """
    offset = queries[:, None] - keys
    distance, near = offset.abs(), size // 2
    reach = torch.log(distance.clamp(min=near) / near) / math.log(_FARTHEST / near)
    steps = distance.clamp(max=near) + torch.ceil(reach * (near - 1)).long()
    return offset.sign() * steps + size - 1


def patch_buckets(rows: Tensor, columns: Tensor, *, size: int) -> Tensor:
    """The row of a relative-bias table for each pair of patches: one per offset in the plane."""
    down = rows[:, None] - rows + size - 1
    across = columns[:, None] - columns + size - 1
    return down * (2 * size - 1) + across
