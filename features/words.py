"""The training words, their vectors and their nearest words: the input of DEHA's eq. 1.

A word's vector is the mean of its pieces' pretrained input embeddings. So a word that training
never saw finds its neighbours among the training words in the same way.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .store import Store, write_store

_QUERIES_AT_ONCE = 1024


@dataclass(frozen=True)
class Lexicon:
    words: list[str]
    vectors: Tensor  # (words, width), half precision
    neighbours: Tensor  # (words, m): rows of `vectors`, nearest first
    embeddings: Tensor  # (pieces, width), half precision: the encoder's, before fine-tuning

    @classmethod
    def build(
        cls, pieces: Mapping[str, Sequence[int]], embeddings: Tensor, count: int
    ) -> "Lexicon":
        embeddings = embeddings.detach().half()
        vectors = _mean_vectors(embeddings, list(pieces.values()))
        # A word is not its own neighbour, unless it is the only word.
        count = max(1, min(count, len(pieces) - 1))
        units = F.normalize(vectors.float(), dim=1)
        return cls(list(pieces), vectors, _nearest(units, units, count, skip_self=True), embeddings)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    @cached_property
    def _units(self) -> Tensor:
        return F.normalize(self.vectors.float(), dim=1)

    def similar(self, words: Sequence[str], pieces: Sequence[Sequence[int]]) -> Tensor:
        """(words, m)"""
        places = torch.tensor([self._places.get(word, -1) for word in words], dtype=torch.long)
        found = self.neighbours[places]
        if unseen := (places < 0).nonzero()[:, 0].tolist():
            queries = _mean_vectors(self.embeddings, [pieces[place] for place in unseen]).float()
            found[unseen] = _nearest(queries, self._units, found.shape[1], skip_self=False)
        return found

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in ("vectors", "neighbours", "embeddings")}


def write_lexicon(path: Path, origin: dict[str, Any], lexicon: Lexicon) -> None:
    arrays = {name: tensor.numpy() for name, tensor in lexicon.tensors.items()}
    # As bytes, since HDF5's strings cannot hold every character that a word can.
    words = np.frombuffer("\n".join(lexicon.words).encode(), np.uint8)
    write_store(path, origin, ["lexicon"], [arrays | {"words": words}])


def read_lexicon(path: Path) -> Lexicon | None:
    record = Store(path).get("lexicon")
    if record is None:
        return None
    words = record.pop("words").tobytes().decode().split("\n")
    return Lexicon(words, **{name: torch.from_numpy(array) for name, array in record.items()})


def _mean_vectors(embeddings: Tensor, pieces: Sequence[Sequence[int]]) -> Tensor:
    return torch.stack([embeddings[list(ids)].float().mean(dim=0) for ids in pieces]).half()


def _nearest(queries: Tensor, units: Tensor, count: int, *, skip_self: bool) -> Tensor:
    found = []
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        similarities = queries[start : start + _QUERIES_AT_ONCE] @ units.T
        if skip_self:
            similarities.diagonal(start).fill_(-2)
        found.append(similarities.topk(count, dim=1).indices)
    return torch.cat(found)
