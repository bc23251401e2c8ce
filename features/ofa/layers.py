"""OFA's transformer layers: pre-norm, with NormFormer's extra norms and a gain on each head.

Shapes: B pictures, R rows of text (each picture's beams, side by side), Q queries, K keys,
H heads, D the width of a head, W = H * D. A bias is (H, Q, K), the same for every picture.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Cache


class KeysValues(NamedTuple):
    """What attention reads, each (B or R, H, K, D)."""

    keys: Tensor
    values: Tensor


class Attention(nn.Module):
    def __init__(self, *, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        # Always 2: in the makers' code, attn_scale_factor reaches only the position scores.
        self.scale = (2 * width / heads) ** -0.5
        self.q_proj = nn.Linear(width, width)
        self.k_proj = nn.Linear(width, width)
        self.v_proj = nn.Linear(width, width)
        self.out_proj = nn.Linear(width, width)
        self.c_attn = nn.Parameter(torch.ones(heads))

    def project(self, x: Tensor) -> KeysValues:
        return KeysValues(self._split(self.k_proj(x)), self._split(self.v_proj(x)))

    def forward(self, x: Tensor, source: KeysValues, bias: Tensor) -> Tensor:
        mixed = functional.scaled_dot_product_attention(
            self._split(self.q_proj(x)), *source, attn_mask=bias[None], scale=self.scale
        )
        mixed = mixed.transpose(1, 2) * self.c_attn[:, None]  # (B, Q, H, D)
        return self.out_proj(mixed.flatten(2))

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)


class _Layer(nn.Module):
    """The parts that both kinds of layer have."""

    def __init__(self, *, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = Attention(width=width, heads=heads)
        self.self_attn_mid_layer_norm = nn.LayerNorm(width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, inner)
        self.ffn_layer_norm = nn.LayerNorm(inner)
        self.fc2 = nn.Linear(inner, width)

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.fc2(self.ffn_layer_norm(functional.gelu(self.fc1(self.final_layer_norm(x)))))


class EncoderLayer(_Layer):
    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        y = self.self_attn_layer_norm(x)
        x = x + self.self_attn_mid_layer_norm(self.self_attn(y, self.self_attn.project(y), bias))
        return x + self.feed_forward(x)


class DecoderLayer(_Layer):
    def __init__(self, *, width: int, heads: int, inner: int, index: int) -> None:
        super().__init__(width=width, heads=heads, inner=inner)
        self.index = index
        self.cross_attn_layer_norm = nn.LayerNorm(width)
        self.cross_attn = Attention(width=width, heads=heads)
        self.cross_attn_mid_layer_norm = nn.LayerNorm(width)

    def forward(
        self, x: Tensor, *, source: KeysValues, cache: Cache, self_bias: Tensor, cross_bias: Tensor
    ) -> Tensor:
        y = self.self_attn_layer_norm(x)  # (R, Q, W)
        past = KeysValues(*cache.update(*self.self_attn.project(y), self.index))
        x = x + self.self_attn_mid_layer_norm(self.self_attn(y, past, self_bias))

        # A picture's beams query it together, so its keys and values (89 MB in OFA-large) are
        # neither copied for each beam nor reordered at each step.
        pictures = len(source.keys)
        beams = len(x) // pictures
        y = self.cross_attn_layer_norm(x).reshape(pictures, -1, x.shape[2])  # (B, beams * Q, W)
        y = self.cross_attn(y, source, cross_bias.repeat(1, beams, 1))
        x = x + self.cross_attn_mid_layer_norm(y).reshape_as(x)
        return x + self.feed_forward(x)
