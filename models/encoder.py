"""A stock BERT, RoBERTa or XLM-R, run on packed windows, with an optional prefix in every layer.

VDAIN's eq. 12 and 14. The encoder is not copied: transformers calls our attention function.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AttentionInterface

from ..corpus.encoders import check_family
from .dropout import Dropout
from .inputs import Batch, Pack

ATTENTION = "sidelight_packed"


@dataclass(frozen=True)
class Prefix:
    keys: Sequence[Tensor]  # (B, slots, d) for each layer
    values: Sequence[Tensor]
    mask: Tensor  # (B, slots)
    # If given, each layer adds the share of each token's attention that goes to the prefix.
    shares: list[Tensor] | None = None


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float) -> Tensor:
    """The three, and the result, are (windows, tokens, heads, head width)."""
    query, key, value = (part.transpose(1, 2) for part in (query, key, value))
    mask = mask[:, None, None]
    if not (dropout and query.is_cpu):
        return F.scaled_dot_product_attention(query, key, value, mask, dropout).transpose(1, 2)
    # With dropout, torch has no fused kernel for a CPU, and its fallback is in single precision.
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    scores = scores + torch.where(mask, 0, torch.finfo(scores.dtype).min).to(scores.dtype)
    return (Dropout(dropout)(scores.softmax(dim=-1)) @ value).transpose(1, 2)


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
    **_: Any,
) -> tuple[Tensor, None]:
    """`query`, `key` and `value` are (1, heads, tokens, head width)."""

    def by_window(tokens: Tensor) -> Tensor:  # to (windows, longest, heads, head width)
        flat = tokens.transpose(1, 2).flatten(0, 1)
        return flat.index_select(0, pack.rows.flatten()).unflatten(0, pack.rows.shape)

    def after(prefixes: Sequence[Tensor], tokens: Tensor) -> Tensor:
        slots = prefixes[module.layer_idx].index_select(0, pack.owners)
        return torch.cat([slots.unflatten(-1, tokens.shape[-2:]).to(tokens.dtype), tokens], dim=1)

    query, key, value, mask = by_window(query), by_window(key), by_window(value), pack.mask
    if prefix is not None:
        key, value = after(prefix.keys, key), after(prefix.values, value)
        mask = torch.cat([prefix.mask[pack.owners], mask], dim=1)
        if prefix.shares is not None:
            marks = torch.zeros_like(value)
            marks[:, : prefix.mask.shape[1]] = 1
            prefix.shares.append(
                attend(query, key, marks, mask, 0.0)[pack.mask].float().mean(dim=(1, 2))
            )
    attended = attend(query, key, value, mask, dropout)
    return attended.flatten(0, 1).index_select(0, pack.unpad)[None], None


AttentionInterface.register(ATTENTION, packed_attention)


class TextEncoder(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        config = transformer.config
        check_family(config.model_type)
        transformer.pooler = None
        transformer.set_attn_implementation(ATTENTION)
        self.transformer = transformer
        self.width: int = config.hidden_size
        self.layers: int = config.num_hidden_layers
        # RoBERTa's positions start after its padding index.
        self.first_position: int = 0 if config.model_type == "bert" else config.pad_token_id + 1
        self.max_tokens: int = config.max_position_embeddings - self.first_position

    def forward(self, batch: Batch, prefix: Prefix | None = None) -> Tensor:
        """Each word's first token's state, (B, n, d)."""
        tokens = torch.cat([self._encode(pack, prefix) for pack in batch.packs])
        return tokens.index_select(0, batch.words.flatten()).unflatten(0, batch.words.shape)

    def _encode(self, pack: Pack, prefix: Prefix | None) -> Tensor:
        return self.transformer(
            input_ids=pack.ids[None],
            position_ids=pack.positions[None] + self.first_position,
            token_type_ids=torch.zeros_like(pack.ids)[None],
            pack=pack,
            prefix=prefix,
        ).last_hidden_state[0]
