"""The entity head: emissions for the CRF."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...corpus.tags import Span
from ..fusion import Fused
from ..inputs import Targets
from ..masks import masked_average
from .crf import Crf
from .head import Head


class EntityHead(Head):
    def __init__(self, width: int, tags: Sequence[str]) -> None:
        super().__init__()
        self.emit = nn.Linear(width, len(tags))
        self.crf = Crf(tags)
        self.is_entity: Tensor
        self.register_buffer("is_entity", torch.tensor([tag != "O" for tag in tags]), False)

    def forward(self, states: Tensor, entity_bonus: Tensor | None = None) -> Tensor:
        """Emissions. `entity_bonus` (B, n) goes to every tag but O: DEHA's eq. 14."""
        emissions = self.emit(states).float()
        if entity_bonus is None:
            return emissions
        return emissions + entity_bonus[..., None] * self.is_entity

    def loss(self, fused: Fused, mask: Tensor, targets: Targets) -> Tensor:
        emissions = self(fused.states, fused.entity_bonus)
        return masked_average(
            self.crf.negative_log_likelihood(emissions, targets.tags, mask), targets.tagged
        )

    def spans(self, fused: Fused, mask: Tensor) -> list[list[tuple[Span, float]]]:
        """Each post's entities, with their probabilities."""
        return self.crf.best_spans(self(fused.states, fused.entity_bonus), mask)
