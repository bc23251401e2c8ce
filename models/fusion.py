"""The interface of a fusion: what comes between the text encoder and the heads.

DEHA is one. `model.fusion: my_module:MyFusion` names another.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from torch import Tensor, nn

from .inputs import Masked, Pictures, Supervision


@dataclass(frozen=True)
class FusionInput:
    words: Masked  # (B, n, d), mask (B, n): the encoder's states
    similar: Tensor | None  # (B, n, m): each word's nearest training tokens, as rows of…
    word_vectors: Tensor | None  # (training tokens, d)
    pictures: Pictures  # centred and scaled; zero where absent
    supervision: Supervision | None = None  # only in training


@dataclass(frozen=True)
class Fused:
    states: Tensor  # (B, n, d), for the heads
    entity_bonus: Tensor | None = None  # (B, n), added to the emission of every tag but O
    losses: dict[str, Tensor] = field(default_factory=dict)  # weighted; added to the heads' loss
    counts: dict[str, Tensor] = field(default_factory=dict)  # summed and logged per epoch
    matches: Tensor | None = None  # (B, n, 2): each word's level and its best vector there


class Fusion(nn.Module):
    """Built as `MyFusion(width, widths, **model.fusion_options)`. This base changes nothing."""

    # The inputs or stages that it reads. Only those are extracted. None means all that are on.
    needs: ClassVar[Sequence[str] | None] = None

    def forward(self, inputs: FusionInput) -> Fused:
        return Fused(inputs.words.values)
