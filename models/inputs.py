"""The tensors that the network takes.

Shape letters, here and in the rest of this folder: B posts, n words, d the encoder's width, k
regions, s slots (a picture, then its crops). In every mask, True means present.
"""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Protocol

from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class Masked:
    """`mask` has the shape of the leading axes of `values`."""

    values: Tensor
    mask: Tensor
    picture: Tensor | None = None  # (B, items): which of its post's pictures an item is of

    @property
    def is_first(self) -> Tensor:
        """(B, items): whether an item is the first of its picture."""
        picture = self.picture
        if picture is None:
            picture = self.mask.new_zeros(self.mask.shape[:2]).long()
        return F.pad(picture, [1, 0], value=-1)[:, :-1] != picture


class Pictures(SimpleNamespace):
    """A batch's features, by the names of their inputs. One that the model lacks is None.

    Each is (B, items, ..., width). The items of a post's several pictures follow each other.
    """

    def __getattr__(self, name: str) -> Masked | None:
        if name.startswith("_"):
            raise AttributeError(name)
        return None


@dataclass(frozen=True)
class Pack:
    """Windows of tokens laid end to end, so that no layer but attention sees padding."""

    ids: Tensor  # (tokens)
    positions: Tensor  # (tokens), from 0 in each window
    rows: Tensor  # (windows, longest): each window's indices in `ids`
    mask: Tensor  # (windows, longest)
    unpad: Tensor  # (tokens): each token's index in the flattened `rows`
    owners: Tensor  # (windows): each window's post


@dataclass(frozen=True)
class Batch:
    packs: tuple[Pack, ...]
    words: Tensor  # (B, n): the index of each word's first token among all packs' tokens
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
    unlabelled: Tensor | None = None  # (B, tags): of the types that a post is not labelled for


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
