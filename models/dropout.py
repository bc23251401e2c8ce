"""Dropout whose random numbers cost little on a CPU, where torch's take 4% of a training step."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        # Seeded from torch, so that torch's seed still decides everything.
        source = np.random.SFC64(int(torch.randint(2**62, ())))
        draws = source.random_raw(-(-input.numel() // 4)).view(np.uint16)[: input.numel()]
        dropped = int(self.p * _LEVELS)
        factors = np.multiply(draws >= dropped, _LEVELS / (_LEVELS - dropped), dtype=np.float32)
        return input * torch.from_numpy(factors).view(input.shape).to(input.dtype)
