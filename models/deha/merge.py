"""Gated cross-modal fusion, eq. 12-13, and the concatenation that ablates it.

With (a₁, a₂) = softmax(S_g, S_MS-SLC), eq. 12 adds log(a₁ / their number) to the logit of each
scene's key, and log(a₂ / their number) to each other key's. Attention has one head.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..masks import ABSENT
from .pyramid import Level


class GatedMerge(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(2 * width, width)
        self.value = nn.Linear(width, width)
        self.gate = nn.Linear(2 * width, 1)

    def forward(
        self, words: Tensor, dual: Tensor, similarities: Tensor, levels: Sequence[Level]
    ) -> Tensor:
        """c (B, n, d), T_dual (B, n, 2d) and [S_g; S_MS-SLC] (B, n, 2). Level 0 is the scene."""
        queries = self.query(dual) * words.shape[-1] ** -0.5
        scene_prior, local_prior = similarities.log_softmax(dim=-1).split(1, dim=-1)
        scenes, others = (
            torch.cat([level.mask for level in some], dim=1)
            .sum(dim=1)
            .clamp(min=1)
            .log()[:, None, None]
            for some in (levels[:1], levels[1:])
        )
        priors = [scene_prior - scenes, *[local_prior - others] * (len(levels) - 1)]
        logits = [
            (level.products(queries) + prior).masked_fill(~level.mask[:, None], ABSENT)
            for level, prior in zip(levels, priors, strict=True)
        ]
        weights = torch.cat(logits, dim=-1).softmax(dim=-1)
        parts = weights.split([level.mask.shape[1] for level in levels], dim=-1)
        mixes = [level.mix(part) for level, part in zip(levels, parts, strict=True)]
        crossed = self.value(torch.stack(mixes).sum(dim=0))  # eq. 12
        gate = self.gate(torch.cat([crossed, words], dim=-1)).sigmoid()
        return self.join(words, crossed, gate, levels[0])

    def join(self, words: Tensor, crossed: Tensor, gate: Tensor, scene: Level) -> Tensor:
        return gate * crossed + (1 - gate) * words  # eq. 13


class ResidualMerge(GatedMerge):
    """Departs from eq. 13: the picture is added to the word, so letting it in costs no text.

    The scene also goes past the attention, which soon looks at the grid alone.
    """

    def join(self, words: Tensor, crossed: Tensor, gate: Tensor, scene: Level) -> Tensor:
        return words + gate * (crossed + scene.mean[:, None])


class ConcatenatedMerge(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(3 * width, width)

    def forward(
        self, words: Tensor, dual: Tensor, similarities: Tensor, levels: Sequence[Level]
    ) -> Tensor:
        return self.project(torch.cat([words, dual], dim=-1))
