"""From the text's space to the bank's, where eq. 5 compares them.

Posts' mean vectors are nearly parallel. Projected as they are, their common part drowns the rest,
no similarity reaches a threshold, and SAGC mines nothing. So the text is centred, as the bank is.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..distributed import total

_MOMENTUM = 0.1


class RunningCentre(nn.Module):
    """Follows the mean of the training posts with a picture, while the encoder changes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean: Tensor
        self.updates: Tensor
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("updates", torch.zeros(()))

    @torch.no_grad()
    def observe(self, posts: Tensor, pictured: Tensor) -> None:
        if self.training:
            count, summed = total(pictured.sum()), total((posts.float() * pictured[:, None]).sum(0))
            self.updates += count > 0
            weight = (1 / self.updates.clamp(min=1)).clamp(min=_MOMENTUM) * (count > 0)
            self.mean.lerp_(summed / count.clamp(min=1), weight)

    def forward(self, states: Tensor) -> Tensor:
        return states - self.mean


class BankProjection(nn.Module):
    def __init__(self, width: int, bank_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, bank_width, bias=False)
        # Only the direction counts, so from a small start what is learnt soon outweighs chance.
        self.project.weight.data *= 0.1

    def forward(self, centred: Tensor) -> Tensor:
        return F.normalize(self.project(centred).float(), dim=-1, eps=1e-3)
