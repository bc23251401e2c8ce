"""OFA's encoder and decoder. Attributes carry the names of the checkpoint's keys.

Shapes: B pictures, P patches, T prompt tokens, S = P + T, R rows of text, Q new tokens, W the
width. All pictures have one size and one prompt, so nothing is padded and a batch shares its
position biases.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn
from transformers import Cache

from .config import OfaConfig
from .layers import DecoderLayer, EncoderLayer, KeysValues
from .positions import absolute_bias, patch_buckets, token_buckets
from .resnet import CHANNELS, ResNet


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # (B, S, W)
    positions: Tensor  # (S, W)


@dataclass(frozen=True)
class Memory:
    """What the decoder reads of the pictures at every step, projected once."""

    layers: list[KeysValues]
    position_keys: Tensor  # (S, W)


class Encoder(nn.Module):
    def __init__(self, config: OfaConfig, embed_tokens: nn.Embedding) -> None:
        super().__init__()
        width, heads, depth = config.d_model, config.encoder_attention_heads, config.encoder_layers
        self.grid = config.image_bucket_size
        self.absolute_bias = partial(
            absolute_bias, heads=heads, scale_factor=config.attn_scale_factor
        )
        self.token_buckets = partial(token_buckets, size=config.token_bucket_size)

        self.embed_tokens = embed_tokens
        self.embed_images = ResNet(config.resnet_type)
        self.image_proj = nn.Linear(CHANNELS, width)
        self.type_embedding = nn.Embedding(2, width)
        self.layernorm_embedding = nn.LayerNorm(width)
        self.patch_layernorm_embedding = nn.LayerNorm(width)

        self.embed_positions = nn.Embedding(config.max_position_embeddings + 2, width)
        self.embed_image_positions = nn.Embedding(self.grid**2 + 1, width)
        self.pos_ln = nn.LayerNorm(width)
        self.image_pos_ln = nn.LayerNorm(width)
        self.pos_q_linear = nn.Linear(width, width)
        self.pos_k_linear = nn.Linear(width, width)
        self.token_rel_pos_table_list = _tables(depth, 2 * config.token_bucket_size - 1, heads)
        self.image_rel_pos_table_list = _tables(depth, (2 * self.grid - 1) ** 2 + 3, heads)

        self.layers = nn.ModuleList(
            EncoderLayer(width=width, heads=heads, inner=config.encoder_ffn_dim)
            for _ in range(depth)
        )
        self.layer_norm = nn.LayerNorm(width)

    def forward(self, pixels: Tensor, prompt: Tensor) -> Encoded:
        """Read pictures (B, 3, side, side), each followed by the same prompt (T)."""
        maps = self.embed_images(pixels)
        text_type, patch_type = self.type_embedding.weight
        patches = self.image_proj(maps.flatten(2).transpose(1, 2))  # (B, P, W)
        patches = self.patch_layernorm_embedding(patches + patch_type)
        text = self.layernorm_embedding(self.embed_tokens(prompt) + text_type)  # (T, W)
        x = torch.cat([patches, text.expand(len(pixels), -1, -1)], dim=1)  # (B, S, W)

        count, side = patches.shape[1], maps.shape[3]
        cells = torch.arange(count, device=x.device)
        rows, columns = cells // side, cells % side
        indices = torch.arange(len(prompt), device=x.device)
        # The table's first row belongs to no patch.
        patch_positions = self.embed_image_positions(rows * self.grid + columns + 1)
        positions = torch.cat(
            [self.image_pos_ln(patch_positions), self.pos_ln(self.embed_positions(indices))]
        )
        absolute = self.absolute_bias(self.pos_q_linear(positions), self.pos_k_linear(positions))
        patch_pairs = patch_buckets(rows, columns, size=self.grid)
        token_pairs = self.token_buckets(indices, indices)

        for layer, patch_table, token_table in zip(
            self.layers, self.image_rel_pos_table_list, self.token_rel_pos_table_list, strict=True
        ):
            bias = absolute.clone()
            bias[:, :count, :count] += patch_table(patch_pairs).permute(2, 0, 1)
            bias[:, count:, count:] += token_table(token_pairs).permute(2, 0, 1)
            x = layer(x, bias)
        return Encoded(states=self.layer_norm(x), positions=positions)


class Decoder(nn.Module):
    def __init__(self, config: OfaConfig, embed_tokens: nn.Embedding) -> None:
        super().__init__()
        width, heads, depth = config.d_model, config.decoder_attention_heads, config.decoder_layers
        self.absolute_bias = partial(
            absolute_bias, heads=heads, scale_factor=config.attn_scale_factor
        )
        self.token_buckets = partial(token_buckets, size=config.token_bucket_size)

        self.embed_tokens = embed_tokens
        self.layernorm_embedding = nn.LayerNorm(width)

        self.embed_positions = nn.Embedding(config.max_position_embeddings + 2, width)
        self.pos_ln = nn.LayerNorm(width)
        self.self_pos_q_linear = nn.Linear(width, width)
        self.self_pos_k_linear = nn.Linear(width, width)
        self.cross_pos_q_linear = nn.Linear(width, width)
        self.cross_pos_k_linear = nn.Linear(width, width)
        self.token_rel_pos_table_list = _tables(depth, 2 * config.token_bucket_size - 1, heads)

        self.layers = nn.ModuleList(
            DecoderLayer(width=width, heads=heads, inner=config.decoder_ffn_dim, index=index)
            for index in range(depth)
        )
        self.layer_norm = nn.LayerNorm(width)

    def remember(self, encoded: Encoded) -> Memory:
        layers = cast(Iterable[DecoderLayer], self.layers)
        return Memory(
            layers=[layer.cross_attn.project(encoded.states) for layer in layers],
            position_keys=self.cross_pos_k_linear(encoded.positions),
        )

    def forward(self, tokens: Tensor, memory: Memory, cache: Cache) -> Tensor:
        """Logits (R, Q, vocabulary) for tokens (R, Q) that follow those in the cache, which grows.

        Each picture has the same number of rows, and they are adjacent.
        """
        seen = cache.get_seq_length()
        indices = torch.arange(seen + tokens.shape[1], device=tokens.device)
        positions = self.pos_ln(self.embed_positions(indices))
        new_indices, new_positions = indices[seen:], positions[seen:]
        absolute = self.absolute_bias(
            self.self_pos_q_linear(new_positions), self.self_pos_k_linear(positions)
        ).masked_fill(indices > new_indices[:, None], -torch.inf)
        cross = self.absolute_bias(self.cross_pos_q_linear(new_positions), memory.position_keys)
        pairs = self.token_buckets(new_indices, indices)

        x = self.layernorm_embedding(self.embed_tokens(tokens))
        for layer, table, source in zip(
            self.layers, self.token_rel_pos_table_list, memory.layers, strict=True
        ):
            bias = absolute + table(pairs).permute(2, 0, 1)
            x = layer(x, source=source, cache=cache, self_bias=bias, cross_bias=cross)
        return self.layer_norm(x) @ self.embed_tokens.weight.T


class Ofa(nn.Module):
    """The two halves, around one table of tokens that also gives the logits."""

    def __init__(self, config: OfaConfig) -> None:
        super().__init__()
        embed_tokens = nn.Embedding(config.vocab_size, config.d_model)
        self.encoder = Encoder(config, embed_tokens)
        self.decoder = Decoder(config, embed_tokens)

    def read(self, pixels: Tensor, prompt: Tensor) -> Memory:
        return self.decoder.remember(self.encoder(pixels, prompt))


def _tables(layers: int, rows: int, heads: int) -> nn.ModuleList:
    return nn.ModuleList(nn.Embedding(rows, heads) for _ in range(layers))
