"""Each word's nearest tokens among those of the training posts: the input of DEHA's eq. 1.

A word's vector is the mean of its tokens' pretrained input embeddings. The candidates are tokens of
the encoder's own vocabulary, and never whole words, so that a model holds no training text: a
word's vector alone would give its tokens away.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

_QUERIES_AT_ONCE = 1024
TokenIds = tuple[int, ...]


@dataclass(frozen=True)
class Lexicon:
    """`words` names the rows in a model of format version 1, whose candidates are whole words."""

    vectors: Tensor  # (candidates, width), half precision
    neighbours: Tensor  # (candidates, m): other rows of `vectors`, nearest first
    embeddings: Tensor  # (tokens, width), half precision: the encoder's, before fine-tuning
    words: Sequence[str] = ()
    _remembered: dict[TokenIds, Tensor] = field(default_factory=dict)

    @classmethod
    def of(cls, tokens: Tensor, neighbours: Tensor, embeddings: Tensor) -> "Lexicon":
        embeddings = embeddings.detach().half()
        return cls(embeddings[tokens], neighbours, embeddings)

    def similar(self, words: Sequence[str], token_ids: Sequence[TokenIds]) -> Tensor:
        """(words, m)"""
        if token_ids and all(ids in self._remembered for ids in token_ids):
            return torch.stack([self._remembered[ids] for ids in token_ids])
        distinct = {word: index for index, word in enumerate(dict.fromkeys(words))}
        queries = self._vectors_of(list(dict(zip(words, token_ids, strict=True)).values()))
        keys = distinct if self.words else [query.tobytes() for query in queries.numpy()]
        return self._search(queries, keys)[[distinct[word] for word in words]]

    def remember(self, token_ids: Iterable[TokenIds]) -> None:
        """Searches for many words at once, which is much faster than post by post."""
        distinct = sorted(set(token_ids))
        queries = self._vectors_of(distinct)
        found = self._search(queries, [query.tobytes() for query in queries.numpy()])
        self._remembered.update(zip(distinct, found, strict=True))

    def _vectors_of(self, token_ids: Sequence[TokenIds]) -> Tensor:
        means = [self.embeddings[list(ids)].float().mean(dim=0) for ids in token_ids]
        return torch.stack(means).half() if means else self.vectors[:0]

    def _search(self, queries: Tensor, keys: Iterable[str | bytes]) -> Tensor:
        """A word that is a candidate itself has its neighbours ready."""
        rows = torch.tensor([self._rows.get(key, -1) for key in keys], dtype=torch.long)
        found = self.neighbours[rows]
        if (others := rows < 0).any():
            found[others] = _nearest(queries[others].float(), self._units, found.shape[1])
        return found

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in ("vectors", "neighbours", "embeddings")}

    @cached_property
    def _rows(self) -> dict[str | bytes, int]:
        keys = self.words or [vector.tobytes() for vector in self.vectors.numpy()]
        return {key: row for row, key in enumerate(keys)}

    @cached_property
    def _units(self) -> Tensor:
        return F.normalize(self.vectors.float(), dim=1)


def nearest_tokens(tokens: Tensor, embeddings: Tensor, count: int) -> Tensor:
    """A token is not its own neighbour, unless it is the only one."""
    units = F.normalize(embeddings.detach()[tokens].half().float(), dim=1)
    return _nearest(units, units, max(1, min(count, len(tokens) - 1)), skip_self=True)


def _nearest(queries: Tensor, units: Tensor, count: int, *, skip_self: bool = False) -> Tensor:
    found = []
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        similarities = queries[start : start + _QUERIES_AT_ONCE] @ units.T
        if skip_self:
            similarities.diagonal(start).fill_(-2)
        found.append(similarities.topk(count, dim=1).indices)
    return torch.cat(found)
