"""The slots of eq. 11: a picture's or crop's ViT layers (eq. 2), a caption, and an embedding.

All give (B, s, L, d), one vector per slot and encoder layer, with a mask (B, s).
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..inputs import Masked, Pictures


class VitSlots(nn.Module):
    def __init__(
        self, *, vit_width: int, width: int, layers: Sequence[int], mixer: nn.Module
    ) -> None:
        """`layers` are the ViT layers to use, counted from 0."""
        super().__init__()
        self.mixer = mixer
        self.layers: Tensor
        self.register_buffer("layers", torch.tensor(layers), persistent=False)
        # Eq. 2. On a pooled vector, its 1×1 convolution is the second linear map.
        self.map = nn.Sequential(nn.Linear(vit_width, width), nn.GELU(), nn.Linear(width, width))

    def mapped(self, vit: Masked) -> Tensor:
        return self.map(vit.values.index_select(2, self.layers))

    def forward(self, pictures: Pictures) -> Masked:
        assert pictures.vit
        return Masked(self.mixer(self.mapped(pictures.vit)), pictures.vit.mask)


class CaptionSlots(nn.Module):
    def __init__(self, *, caption_width: int, width: int, crops: bool, mixer: nn.Module) -> None:
        """Without the captions of `crops`, it is the NoObj ablation."""
        super().__init__()
        self.crops, self.mixer = crops, mixer
        self.map = nn.Linear(caption_width, width)

    def forward(self, pictures: Pictures) -> Masked:
        assert pictures.captions
        captions = pictures.captions
        used = captions.mask.any(dim=-1) & (captions.is_first | self.crops)
        return Masked(self.map(self.mixer(captions.values, captions.mask)), used)


class EmbeddingSlots(nn.Module):
    """Not in the paper: the ViT's own pooling says more of a picture than the mean of a layer."""

    def __init__(self, *, embedding_width: int, width: int, depth: int) -> None:
        super().__init__()
        self.map, self.depth = nn.Linear(embedding_width, width), depth

    def forward(self, pictures: Pictures) -> Masked:
        assert pictures.embedding
        mapped = self.map(pictures.embedding.values)[:, :, None]
        return Masked(mapped.expand(-1, -1, self.depth, -1), pictures.embedding.mask)
