"""Similar-word expansion, eq. 1-4. Every word is expanded, whatever its label, and ⊕ is a sum."""

import torch
from torch import Tensor, nn

from ..fusion import FusionInput


class WordExpansion(nn.Module):
    def __init__(self, width: int, word_width: int) -> None:
        """The embeddings of some encoders, such as ALBERT, are narrower than their states."""
        super().__init__()
        self.widen = nn.Identity() if word_width == width else nn.Linear(word_width, width)
        self.gate = nn.Linear(2 * width, width)  # W₁ and W₂, side by side

    def forward(self, inputs: FusionInput, part: slice) -> Tensor:
        """t (B, n, d) for a part of the words."""
        assert inputs.word_vectors is not None and inputs.similar is not None
        words = inputs.words.values[:, part]  # c
        similar = self.widen(inputs.word_vectors[inputs.similar[:, part]].to(words.dtype))  # e
        weights = torch.einsum("bnd,bnmd->bnm", words, similar).softmax(dim=-1)  # eq. 1
        blend = torch.einsum("bnm,bnmd->bnd", weights, similar)  # eq. 2
        gate = self.gate(torch.cat([words, blend], dim=-1)).sigmoid()  # eq. 3
        return gate * words + (1 - gate) * blend  # eq. 4


class NoExpansion(nn.Module):
    """For a project whose `words` stage is off."""

    def forward(self, inputs: FusionInput, part: slice) -> Tensor:
        return inputs.words.values[:, part]
