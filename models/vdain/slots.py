"""The two kinds of slot in eq. 11: a picture's or crop's ViT layers (eq. 2), and a caption.

Both give (B, s, L, d), one vector per slot and encoder layer, with a mask (B, s).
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
    def __init__(self, *, caption_width: int, width: int, slots: slice, mixer: nn.Module) -> None:
        """`slots` picks the captions to use: the first alone is the NoObj ablation."""
        super().__init__()
        self.slots, self.mixer = slots, mixer
        self.map = nn.Linear(caption_width, width)

    def forward(self, pictures: Pictures) -> Masked:
        assert pictures.captions
        tokens, mask = (
            pictures.captions.values[:, self.slots],
            pictures.captions.mask[:, self.slots],
        )
        return Masked(self.map(self.mixer(tokens, mask)), mask.any(dim=-1))
