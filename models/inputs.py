"""The tensors that the network takes.

Shape letters, here and in the rest of this folder: B posts, n words, d the encoder's width, k
regions, s slots (the picture, then its crops). In every mask, True means present.
"""

from dataclasses import dataclass
from typing import Protocol

from torch import Tensor


@dataclass(frozen=True)
class Masked:
    """`mask` has the shape of the leading axes of `values`."""

    values: Tensor
    mask: Tensor


@dataclass(frozen=True)
class Pictures:
    """A batch's cached features. One that the model was built without is None."""

    scene: Masked | None = None  # (B, 1, width), mask (B, 1): the ResNet's global vector
    regions: Masked | None = None  # (B, k, width), mask (B, k)
    grid: Masked | None = None  # (B, cells, channels), mask (B, cells)
    vit: Masked | None = None  # (B, s, layers, width), mask (B, s)
    captions: Masked | None = None  # (B, s, tokens, width), mask (B, s, tokens)


@dataclass(frozen=True)
class Pack:
    """Windows of tokens laid end to end, so that no layer but attention sees padding."""

    ids: Tensor  # (tokens)
    positions: Tensor  # (tokens), from 0 in each window
    rows: Tensor  # (windows, longest): each window's places in `ids`
    mask: Tensor  # (windows, longest)
    places: Tensor  # (tokens): each token's place in the flattened `rows`
    owners: Tensor  # (windows): each window's post


@dataclass(frozen=True)
class Batch:
    packs: tuple[Pack, ...]
    words: Tensor  # (B, n): the place of each word's first token among all packs' tokens
    mask: Tensor  # (B, n)
    similar: Tensor | None  # (B, n, m): each word's nearest training words
    pictures: Pictures


@dataclass(frozen=True)
class Pairs:
    """Entity pairs, as word ranges with their ends excluded. `first` comes first in the text."""

    posts: Tensor  # (pairs)
    first: Tensor  # (pairs, 2)
    second: Tensor  # (pairs, 2)


@dataclass(frozen=True)
class Targets:
    tags: Tensor  # (B, n)
    tagged: Tensor  # (B): whether the post has tags to learn from
    real: Tensor  # (B): False where a row only fills the batch up
    pairs: Pairs
    relations: Tensor  # (pairs): the relation head's class


class Neighbours(Protocol):
    """The bank: unit vectors of training pictures, with numbers for their pictures and classes."""

    vectors: Tensor
    pictures: Tensor
    classes: Tensor

    def search(self, queries: Tensor, count: int) -> Tensor:
        """The rows (queries, at most count) with the largest inner products."""
        ...


@dataclass(frozen=True)
class Supervision:
    """What only training knows. Equal numbers mean the same picture, or the same class of post."""

    pictures: Tensor  # (B)
    classes: Tensor  # (B)
    bank: Neighbours | None
