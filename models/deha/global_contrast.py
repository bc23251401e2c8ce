"""Semantic-augmented global contrast (SAGC), eq. 5-7, and the plain contrast that ablates it.

All vectors are of unit length, in the bank's space; t and c are a post's means over its words.
Eq. 7 takes its usual form, −log(Σ exp over positives / Σ exp over positives and negatives), and the
batch's other pictures are always negatives. They meet c, as the post's own picture does: set
against t, they teach t to resemble no picture, and then nothing is mined. As printed, a neighbour
of another class that passes both thresholds stands in both sums.
"""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from ..distributed import gathered
from ..inputs import Masked, Neighbours, Supervision
from ..masks import masked_average, masked_logsumexp


@dataclass(frozen=True)
class Contrast:
    loss: Tensor
    counts: dict[str, Tensor] = field(default_factory=dict)


@dataclass(frozen=True)
class Mined:
    """All (B, K)."""

    rows: Tensor
    similarities: Tensor
    positive: Tensor
    negative: Tensor


@dataclass(frozen=True)
class Sagc:
    neighbours: int
    positive_threshold: float
    negative_threshold: float
    temperature: float

    def mine(self, expanded: Tensor, supervision: Supervision, bank: Neighbours) -> Mined:
        rows = bank.search(expanded.detach(), self.neighbours)
        similarities = torch.einsum("bd,bkd->bk", expanded, bank.vectors[rows])  # eq. 5
        other_picture = bank.pictures[rows] != supervision.pictures[:, None]
        other_class = bank.classes[rows] != supervision.classes[:, None]
        negative = other_picture & other_class & (similarities > self.negative_threshold)  # eq. 6
        positive = other_picture & (similarities > self.positive_threshold)
        return Mined(rows, similarities, positive, negative)

    def __call__(
        self, original: Tensor, expanded: Tensor, scenes: Masked, supervision: Supervision
    ) -> Contrast:
        if supervision.bank is None:
            raise ValueError("SAGC trains only with a bank")
        mined = self.mine(expanded, supervision, supervision.bank)
        present = scenes.mask[:, None]
        paired = (original * scenes.values).sum(dim=-1, keepdim=True)
        others = _other_pictures(scenes, supervision)
        positives = torch.cat([paired, mined.similarities], dim=1) / self.temperature
        negatives = (
            torch.cat([mined.similarities, original @ others.values.T], 1) / self.temperature
        )
        attracted = masked_logsumexp(positives, torch.cat([present, mined.positive], dim=1))
        repelled = masked_logsumexp(negatives, torch.cat([mined.negative, others.mask], dim=1))
        losses = torch.logaddexp(attracted, repelled) - attracted  # eq. 7
        counts = {
            "positives": (mined.positive & present).sum(),
            "hard_negatives": (mined.negative & present).sum(),
        }
        return Contrast(masked_average(losses, scenes.mask), counts)


@dataclass(frozen=True)
class PlainContrast:
    """A post's own picture against the batch's others: no expansion, no bank."""

    temperature: float

    def __call__(
        self, original: Tensor, expanded: Tensor, scenes: Masked, supervision: Supervision
    ) -> Contrast:
        paired = (original * scenes.values).sum(dim=-1) / self.temperature
        others = _other_pictures(scenes, supervision)
        repelled = masked_logsumexp(original @ others.values.T / self.temperature, others.mask)
        return Contrast(masked_average(torch.logaddexp(paired, repelled) - paired, scenes.mask))


def _other_pictures(scenes: Masked, supervision: Supervision) -> Masked:
    """The whole batch's scenes, and at [i, j] whether post j has one that is not post i's."""
    others = (supervision.pictures[:, None] != gathered(supervision.pictures)) & gathered(
        scenes.mask
    )
    return Masked(gathered(scenes.values), others)
