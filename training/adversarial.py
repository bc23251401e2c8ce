"""Adversarial training on the word embeddings: the fast gradient method (Miyato et al. 2017)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import torch
from torch import Tensor
from torch.nn import functional as F

from .examples import Example
from .rows import UsedRows


@contextmanager
def fgm(weights: Tensor, distance: float) -> Iterator[None]:
    """For a while, `weights` lie where the loss rises the most."""
    assert weights.grad is not None
    values = weights.detach()
    before = values.clone()
    values.add_(F.normalize(weights.grad.flatten(), dim=0).view_as(values), alpha=distance)
    yield
    values.copy_(before)


def hardest(examples: Sequence[Example], embeddings: UsedRows, count: int) -> list[Example]:
    """Those whose tokens have most of the squared gradient. FGM hardly moves the others.

    A token that stands several times has its part divided among them.
    """
    assert embeddings.rows.grad is not None
    ids = [list(chain.from_iterable(example.passage.token_ids)) for example in examples]
    rows = embeddings.indices[list(chain.from_iterable(ids))]
    squares = embeddings.rows.grad[rows].square().sum(dim=1) / rows.bincount()[rows]
    sums = torch.stack([part.sum() for part in squares.split(list(map(len, ids)))])
    return [examples[index] for index in sorted(sums.topk(count).indices.tolist())]
