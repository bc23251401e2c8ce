"""How each encoder layer weighs the ViT's layers and a caption's tokens: eq. 5-10, and ablations.

L counts encoder layers and c ViT layers. Each encoder layer has its own linear gate; all of them
are computed in one product. Eq. 9 mixes the mapped features V of eq. 2.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..masks import masked_softmax


class LayerMixer(nn.Module):
    """V (B, s, c, d) to one vector per slot and encoder layer, (B, s, L, d)."""

    def weights(self, layers: Tensor) -> Tensor:
        """θ, (B, s, L, c)."""
        raise NotImplementedError

    def forward(self, layers: Tensor) -> Tensor:
        return self.weights(layers) @ layers  # eq. 9


class GatedLayers(LayerMixer):
    def __init__(self, width: int, vit_layers: int, encoder_layers: int, slope: float) -> None:
        """At the start, each ViT layer's logit is `slope` above the one before.

        The last layers say the most, and a small corpus is too short for the gate to find that out.
        """
        super().__init__()
        self.shape = (encoder_layers, vit_layers)
        logits = nn.Linear(width, encoder_layers * vit_layers)
        logits.bias.data += slope * (torch.arange(vit_layers) - vit_layers / 2).repeat(
            encoder_layers
        )
        self.gate = nn.Sequential(logits, nn.PReLU())

    def weights(self, layers: Tensor) -> Tensor:
        return self.gate(layers.mean(dim=2)).unflatten(-1, self.shape).softmax(dim=-1)  # eq. 5, 7


class FixedLayers(LayerMixer):
    """Each encoder layer gets one ViT layer: the Direct and Random ablations."""

    def __init__(self, chosen: Tensor, vit_layers: int) -> None:
        super().__init__()
        self.fixed: Tensor
        self.register_buffer("fixed", F.one_hot(chosen, vit_layers).float())

    @classmethod
    def direct(cls, vit_layers: int, encoder_layers: int) -> "FixedLayers":
        """In proportion, so that the last meets the last where the depths differ."""
        depths = torch.arange(1, encoder_layers + 1)
        return cls((depths * vit_layers - 1) // encoder_layers, vit_layers)

    @classmethod
    def random(cls, vit_layers: int, encoder_layers: int) -> "FixedLayers":
        """Drawn once, by the training seed, and saved with the model."""
        return cls(torch.randint(vit_layers, (encoder_layers,)), vit_layers)

    def weights(self, layers: Tensor) -> Tensor:
        return self.fixed.expand(*layers.shape[:2], -1, -1)


class ConcatenatedLayers(nn.Module):
    """All ViT layers through one linear map, the same for every encoder layer."""

    def __init__(self, width: int, vit_layers: int, encoder_layers: int) -> None:
        super().__init__()
        self.project = nn.Linear(vit_layers * width, width)
        self.encoder_layers = encoder_layers

    def forward(self, layers: Tensor) -> Tensor:
        return self.project(layers.flatten(2))[:, :, None].expand(-1, -1, self.encoder_layers, -1)


class GatedTokens(nn.Module):
    """Eq. 6, 8 and 10, as a masked softmax over each caption's tokens."""

    def __init__(self, width: int, encoder_layers: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.Linear(width, encoder_layers), nn.PReLU())

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """C (B, s, tokens, width) to T (B, s, L, width)."""
        return masked_softmax(self.gate(tokens).mT, mask[:, :, None]) @ tokens


class MeanTokens(nn.Module):
    """The ablations' captions: every token counts the same."""

    def __init__(self, encoder_layers: int) -> None:
        super().__init__()
        self.encoder_layers = encoder_layers

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        logits = tokens.new_zeros(*mask.shape[:2], self.encoder_layers, mask.shape[2])
        return masked_softmax(logits, mask[:, :, None]) @ tokens
