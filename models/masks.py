"""Reductions over the entries that a mask keeps. With none kept they stay finite, gradients too."""

from torch import Tensor

from .distributed import divisor

# Finite, so that a row with nothing present gives no NaN, and within half precision's range.
ABSENT = -1e4


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(..., items, width) and (..., items) to (..., width)."""
    kept = values.masked_fill(~mask[..., None], 0)
    return kept.sum(dim=-2) / mask.sum(dim=-1, keepdim=True).clamp(min=1)


def masked_average(values: Tensor, mask: Tensor) -> Tensor:
    """A loss: the mean of all kept entries, those of other workers included."""
    return values.masked_fill(~mask, 0).sum() / divisor(mask.sum())


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    return logits.masked_fill(~mask, ABSENT).softmax(dim=-1) * mask


def masked_logsumexp(logits: Tensor, mask: Tensor) -> Tensor:
    return logits.masked_fill(~mask, ABSENT).logsumexp(dim=-1)
