"""The entity head: emissions for the CRF."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..fusion import Fused
from ..inputs import Targets
from ..masks import masked_average
from .crf import Crf, Decoded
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

    @property
    def null_bias(self) -> Tensor:
        return self.emit.bias.detach()[self.crf.tags.index("O")]

    @torch.no_grad()
    def start_at_priors(self, counts: Tensor) -> None:
        """Each tag starts as likely as it is frequent, with no noise for rare ones to unlearn."""
        self.emit.weight.zero_()
        self.emit.bias.copy_(((counts + 1) / (counts + 1).sum()).log())

    def loss(self, fused: Fused, mask: Tensor, targets: Targets) -> Tensor:
        emissions = self(fused.states, fused.entity_bonus)
        losses = self.crf.negative_log_likelihood(emissions, targets.tags, mask, targets.unlabelled)
        return masked_average(losses, targets.tagged)

    def decode(self, fused: Fused, mask: Tensor) -> list[Decoded]:
        return self.crf.best_paths(self(fused.states, fused.entity_bonus), mask)
