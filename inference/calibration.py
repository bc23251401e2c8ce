"""From the network's probability to that of being right: Platt's scaling of the log odds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.nn import functional as F

DECIMALS = 4
# A fit sees rounded scores, so what lies nearer to 0 or 1 than this is all one to it.
_EDGE = 10**-DECIMALS


def _log_odds(probability: float) -> float:
    inside = min(max(probability, _EDGE), 1 - _EDGE)
    return math.log(inside / (1 - inside))


@dataclass(frozen=True)
class Calibration:
    """It keeps the order of scores, and so changes no prediction."""

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, probability: float) -> float:
        log_odds = self.slope * _log_odds(probability) + self.shift
        return round((1 + math.tanh(log_odds / 2)) / 2, DECIMALS)

    @classmethod
    def fit(cls, scored: Sequence[tuple[float, bool]]) -> "Calibration":
        """Each item is a prediction's uncalibrated score, and whether it was right."""
        odds = torch.tensor([_log_odds(score) for score, _ in scored], dtype=torch.double)
        right = torch.tensor([hit for _, hit in scored], dtype=torch.double)
        free = torch.zeros(2, dtype=torch.double, requires_grad=True)  # log slope, and shift
        optimiser = torch.optim.LBFGS([free], max_iter=100, line_search_fn="strong_wolfe")

        def loss() -> float:
            optimiser.zero_grad()
            logits = free[0].exp() * odds + free[1]
            # A standard normal prior, so that a handful of predictions changes little.
            total = F.binary_cross_entropy_with_logits(logits, right, reduction="sum")
            total = total + free.square().sum() / 2
            total.backward()
            return total.item()

        optimiser.step(loss)
        return cls(free[0].exp().item(), free[1].item())
