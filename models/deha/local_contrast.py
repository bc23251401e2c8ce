"""Multi-scale spatial local contrast (MS-SLC), eq. 8-11.

Eq. 8 takes the mean of a level's vectors, and its argmax passes the gradient straight through.
Eq. 10 keeps the best match even when its similarity is negative.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..masks import ABSENT, masked_logsumexp, masked_softmax
from .pyramid import LEVELS, Level


@dataclass(frozen=True)
class LocalMatch:
    similarity: Tensor  # (B, n): eq. 9
    vector: Tensor  # (B, n, d): the similarity-weighted mean of what eq. 10 keeps
    losses: Tensor  # (B, n): eq. 11, before its mean
    matches: Tensor  # (B, n, 2): the level, as an index into LEVELS, and its best vector


class LevelGate(nn.Module):
    """Eq. 8."""

    def __init__(self, width: int, levels: int) -> None:
        super().__init__()
        self.scores = nn.ModuleList(nn.Linear(2 * width, 1, bias=False) for _ in range(levels))

    def forward(self, words: Tensor, levels: Sequence[Level]) -> Tensor:
        """One-hot, (B, n, levels)."""
        logits = [
            score(torch.cat([words, level.mean[:, None].expand_as(words)], dim=-1))
            for score, level in zip(self.scores, levels, strict=True)
        ]
        present = torch.stack([level.present for level in levels], dim=-1)[:, None]
        soft = masked_softmax(torch.cat(logits, dim=-1), present)
        hard = torch.zeros_like(soft).scatter(-1, soft.argmax(dim=-1, keepdim=True), 1)
        return hard + (soft - soft.detach())


class OnlyLevel(nn.Module):
    """The single-scale ablation has nothing to choose."""

    def forward(self, words: Tensor, levels: Sequence[Level]) -> Tensor:
        return torch.ones_like(words[..., :1])


class LocalContrast(nn.Module):
    def __init__(
        self, *, levels: Sequence[str], gate: nn.Module, relaxation: float, temperature: float
    ) -> None:
        super().__init__()
        self.levels, self.gate = list(levels), gate
        self.relaxation, self.temperature = relaxation, temperature
        self.numbers: Tensor
        self.register_buffer("numbers", torch.tensor([LEVELS.index(n) for n in levels]), False)

    def forward(self, words: Tensor, pyramid: dict[str, Level]) -> LocalMatch:
        levels = [pyramid[name] for name in self.levels]
        choice = self.gate(words, levels)  # (B, n, levels)
        best, indices, vectors, kept, whole = (
            torch.stack(part, dim=-1)
            for part in zip(*(self._match(words, level) for level in levels), strict=True)
        )
        chosen = choice.argmax(dim=-1, keepdim=True)
        return LocalMatch(
            similarity=(choice * best).sum(dim=-1),
            vector=(choice[:, :, None] * vectors).sum(dim=-1),
            losses=whole.logsumexp(dim=-1) - (choice * kept).sum(dim=-1),  # eq. 11
            matches=torch.cat([self.numbers[chosen], indices.gather(-1, chosen)], dim=-1),
        )

    def _match(self, words: Tensor, level: Level) -> tuple[Tensor, ...]:
        present = level.present[:, None]
        cosines = level.cosines(words).masked_fill(~level.mask[:, None], ABSENT * self.temperature)
        best, index = cosines.max(dim=-1)  # eq. 9
        keep = cosines >= torch.minimum(self.relaxation * best, best)[..., None]  # eq. 10
        # What is kept has one sign, so this is cos / Σ cos, and safe where the sum is 0.
        weights = F.normalize(cosines.abs() * keep, p=1, dim=-1)
        logits = cosines / self.temperature
        kept = masked_logsumexp(logits, keep)
        return best * present, index, level.mix(weights), kept * present, logits.logsumexp(dim=-1)
