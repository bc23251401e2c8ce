"""Attention over packed windows, with VDAIN's prefix in the top layers (eq. 12 and 14).

The encoder is not copied: transformers calls this function.

In eq. 14 the prefix competes with the tokens in one softmax, where a pretrained encoder gives it
next to nothing, and less the longer the text. Decoupled, as in IP-Adapter (Ye et al. 2023), it has
a softmax of its own, and the two results are added.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .dropout import Dropout
from .inputs import Pack

ATTENTION = "sidelight_packed"


@dataclass(frozen=True)
class Prefix:
    keys: Sequence[Tensor]  # (B, slots, d) for each of the top layers
    values: Sequence[Tensor]
    mask: Tensor  # (B, slots)
    decoupled: bool = False
    # If given, each layer adds the share of each token's attention that goes to the prefix.
    # Decoupled, that is the share of the length of the two results.
    shares: list[Tensor] | None = None


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float) -> Tensor:
    """The three, and the result, are (windows, tokens, heads, head width).

    `mask` is (windows, keys), or (windows, queries, keys).
    """
    query, key, value = (part.transpose(1, 2) for part in (query, key, value))
    mask = mask[:, None, None] if mask.dim() == 2 else mask[:, None]
    if not (dropout and query.is_cpu):
        return F.scaled_dot_product_attention(query, key, value, mask, dropout).transpose(1, 2)
    # With dropout, torch has no fused kernel for a CPU, and its fallback is in single precision.
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    scores = scores + torch.where(mask, 0, torch.finfo(scores.dtype).min).to(scores.dtype)
    return (Dropout(dropout)(scores.softmax(dim=-1)) @ value).transpose(1, 2)


class _Memory(NamedTuple):
    keys: Tensor
    values: Tensor
    mask: Tensor


# The result, and a function for the prefix's share of it per token.
_Attended = tuple[Tensor, Callable[[], Tensor]]


def _joint(attend: Callable[..., Tensor], tokens: _Memory, slots: _Memory) -> _Attended:
    keys, values = (torch.cat(pair, dim=1) for pair in zip(slots[:2], tokens[:2], strict=True))
    present = slots.mask
    if tokens.mask.dim() == 3:
        present = present[:, None].expand(-1, tokens.mask.shape[1], -1)
    mask = torch.cat([present, tokens.mask], dim=-1)

    def shares() -> Tensor:
        marks = torch.cat([torch.ones_like(slots.values), torch.zeros_like(tokens.values)], dim=1)
        return attend(keys, marks, mask).mean(dim=(2, 3))

    return attend(keys, values, mask), shares


def _decoupled(attend: Callable[..., Tensor], tokens: _Memory, slots: _Memory) -> _Attended:
    present = slots.mask.any(dim=1, keepdim=True)
    text = attend(*tokens)
    picture = attend(slots.keys, slots.values, slots.mask | ~present) * present[..., None, None]

    def shares() -> Tensor:
        lengths = torch.stack([part.flatten(2).norm(dim=-1) for part in (picture, text)])
        return F.normalize(lengths, p=1, dim=0)[0]

    return text + picture, shares


def packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    pack: Pack,
    prefix: Prefix | None,
    attend: Callable[..., Tensor] = _attend,
    dropout: float = 0.0,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """`query`, `key` and `value` are (1, heads, tokens, head width)."""

    def by_window(tokens: Tensor) -> Tensor:  # to (windows, longest, heads, head width)
        flat = tokens.transpose(1, 2).flatten(0, 1)
        return flat.index_select(0, pack.rows.flatten()).unflatten(0, pack.rows.shape)

    query, key, value = by_window(query), by_window(key), by_window(value)
    mask = pack.mask
    if sliding_window:  # Padding attends to every token, so that no query is left without a key.
        positions = torch.arange(mask.shape[1], device=mask.device)
        near = (positions[:, None] - positions).abs() < sliding_window
        mask = mask[:, None] & (near | ~mask[..., None])
    layer = module.layer_idx - module.config.num_hidden_layers  # -1 is the top one.
    if prefix is None or -layer > len(prefix.keys):
        attended = attend(query, key, value, mask, dropout)
    else:
        slots = [
            layers[layer].index_select(0, pack.owners).unflatten(-1, key.shape[-2:])
            for layers in (prefix.keys, prefix.values)
        ]
        attended, shares = (_decoupled if prefix.decoupled else _joint)(
            partial(attend, query, dropout=dropout),
            _Memory(key, value, mask),
            _Memory(slots[0].to(key.dtype), slots[1].to(key.dtype), prefix.mask[pack.owners]),
        )
        if prefix.shares is not None:
            prefix.shares.append(shares()[pack.mask].float())
    return attended.flatten(0, 1).index_select(0, pack.unpad)[None], None
