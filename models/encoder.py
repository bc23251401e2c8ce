"""A stock encoder of transformers: on packed windows where its family allows, else on padded."""

from contextlib import nullcontext
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from ..corpus.encoders import PACKED_FAMILIES, check_family
from .attention import ATTENTION, Prefix, packed_attention
from .inputs import Batch, Pack


class LowerLayers(Protocol):
    """Stands in for the embeddings and this many layers."""

    layers: int

    def __call__(self, pack: Pack) -> Tensor:
        """(tokens, d)"""
        ...


class TextEncoder(nn.Module):
    """Any encoder, through its own forward pass."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        config = transformer.config
        self.transformer = transformer
        self.width: int = config.hidden_size
        self.layers: int = config.num_hidden_layers
        # RoBERTa's positions start after its padding index.
        offset = getattr(getattr(transformer, "embeddings", None), "padding_idx", None)
        self.first_position: int = 0 if offset is None else offset + 1
        self.max_tokens: int = getattr(config, "max_position_embeddings", 512) - self.first_position
        self.precision: torch.dtype | None = None  # For prediction on CUDA.
        if pooler := getattr(transformer, "pooler", None):
            pooler.requires_grad_(False)

    @property
    def blocks(self) -> nn.ModuleList:
        """Its layers, from the lowest. None, where they share their weights."""
        lists = (part for part in self.transformer.modules() if isinstance(part, nn.ModuleList))
        return next((part for part in lists if len(part) == self.layers), nn.ModuleList())

    def depths(self) -> dict[nn.Parameter, int]:
        """How far below the top layer each weight is. The embeddings lie under the lowest."""
        blocks = self.blocks
        depths = {
            parameter: len(blocks) if "embed" in name else 0
            for name, parameter in self.transformer.named_parameters()
        }
        for depth, block in enumerate(reversed(blocks)):
            depths |= dict.fromkeys(block.parameters(), depth)
        return depths

    def forward(self, batch: Batch, prefix: Prefix | None = None) -> Tensor:
        """Each word's first token's state, (B, n, d)."""
        with torch.autocast("cuda", self.precision) if self.precision else nullcontext():
            tokens = torch.cat([self.encode(pack, prefix) for pack in batch.packs]).float()
        return tokens.index_select(0, batch.words.flatten()).unflatten(0, batch.words.shape)

    def encode(self, pack: Pack, prefix: Prefix | None) -> Tensor:
        """(tokens, d)"""
        ids = pack.ids[pack.rows].masked_fill(~pack.mask, self.transformer.config.pad_token_id or 0)
        states = self.transformer(input_ids=ids, attention_mask=pack.mask.long()).last_hidden_state
        return states.flatten(0, 1).index_select(0, pack.unpad)


class PackedEncoder(TextEncoder):
    """Its layers call our attention. States are (1, tokens, d) on the way."""

    def __init__(self, transformer: Any) -> None:
        from transformers import AttentionInterface

        transformer.pooler = None
        super().__init__(transformer)
        AttentionInterface.register(ATTENTION, packed_attention)
        transformer.set_attn_implementation(ATTENTION)
        self._number_layers()
        self.frozen: LowerLayers | None = None

    def drop_layers(self, layers: slice) -> None:
        blocks, config = self.blocks, self.transformer.config
        del blocks[layers]
        if kinds := getattr(config, "layer_types", None):
            del kinds[layers]
        self.layers = config.num_hidden_layers = len(blocks)
        self._number_layers()

    def _number_layers(self) -> None:
        for index, block in enumerate(self.blocks):
            for part in block.modules():
                vars(part)["layer_idx"] = index  # DistilBERT's do not know it.

    def encode(self, pack: Pack, prefix: Prefix | None) -> Tensor:
        states = self.frozen(pack)[None] if self.frozen else self.embed(pack)
        above = slice(self.frozen.layers if self.frozen else 0, None)
        return self.finish(self.through(above, states, pack=pack, prefix=prefix))[0]

    def embed(self, pack: Pack) -> Tensor:
        inputs = {"input_ids": pack.ids, "position_ids": pack.positions + self.first_position}
        if hasattr(self.transformer.embeddings, "token_type_embeddings"):
            inputs["token_type_ids"] = torch.zeros_like(pack.ids)
        states = self.transformer.embeddings(**{name: row[None] for name, row in inputs.items()})
        widen = getattr(self.transformer, "embeddings_project", None)  # A small ELECTRA's.
        return widen(states) if widen else states

    def through(self, layers: slice, states: Tensor, **attention: Any) -> Tensor:
        for block in list(self.blocks)[layers]:
            states = block(states, **attention)
        return states

    def finish(self, states: Tensor) -> Tensor:
        return states


class ModernBertEncoder(PackedEncoder):
    """Positions enter at each layer, and the norms come before the parts and once at the end."""

    def __init__(self, transformer: Any) -> None:
        super().__init__(transformer)
        # What a token classifier has between the encoder and its labels.
        if getattr(transformer.config, "has_head", False) and not hasattr(transformer, "head"):
            from transformers.models.modernbert.modeling_modernbert import ModernBertPredictionHead

            transformer.head = ModernBertPredictionHead(transformer.config)

    def embed(self, pack: Pack) -> Tensor:
        return self.transformer.embeddings(input_ids=pack.ids[None])

    def through(self, layers: slice, states: Tensor, **attention: Any) -> Tensor:
        pack, kinds = attention["pack"], self.transformer.config.layer_types
        positions = (pack.mask.cumsum(dim=1) - 1).flatten()[pack.unpad][None]
        angles = {kind: self.transformer.rotary_emb(states, positions, kind) for kind in set(kinds)}
        for block, kind in list(zip(self.blocks, kinds, strict=True))[layers]:
            states = block(states, position_embeddings=angles[kind], **attention)
        return states

    def finish(self, states: Tensor) -> Tensor:
        states = self.transformer.final_norm(states)
        return self.transformer.head(states) if hasattr(self.transformer, "head") else states


def text_encoder(transformer: Any, *, prefix: bool = False) -> TextEncoder:
    if isinstance(transformer, TextEncoder):
        return transformer
    family = transformer.config.model_type
    check_family(transformer.config.to_dict(), prefix=prefix)
    if family not in PACKED_FAMILIES:
        return TextEncoder(transformer)
    return (ModernBertEncoder if family == "modernbert" else PackedEncoder)(transformer)
