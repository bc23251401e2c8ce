"""The interface of a head: what turns the fused states into one task's loss and answers."""

from typing import ClassVar

from torch import Tensor, nn

from ..fusion import Fused
from ..inputs import Targets


class Head(nn.Module):
    # How many tokens it adds to the end of the encoder's vocabulary.
    added_tokens: ClassVar[int] = 0

    @property
    def null_bias(self) -> Tensor:
        """A view of the bias of its answer "nothing here": the tag O, or unrelated."""
        raise NotImplementedError

    def loss(self, fused: Fused, mask: Tensor, targets: Targets) -> Tensor:
        """The mean over the batch's posts. `mask` (B, n) marks the words."""
        raise NotImplementedError
