"""The relation heads."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..distributed import divisor
from ..fusion import Fused
from ..inputs import Pairs, Targets
from .head import Head

FORWARD, BACKWARD, BOTH_WAYS = range(3)


@dataclass(frozen=True)
class Query:
    """One row of a relation head, about two ranges of words.

    If `marked`, the post gets a pass of its own, with markers around them.
    """

    first: range
    second: range
    marked: bool = False


class RelationHead(Head):
    """Built as `Head(width, labels, dropout)`. Called on states and `Pairs`, it gives a row of
    logits per query. A label is counted from 1, 0 is unrelated, and None is unlabelled.
    """

    def queries(self, first: range, second: range) -> list[Query]:
        """What it is asked about two entities, which are in the text's order."""
        raise NotImplementedError

    def classes(self, forward: int | None, backward: int | None) -> list[int | None]:
        """The class of each of a pair's queries, given the label of each direction."""
        raise NotImplementedError

    def can_learn(self, forward: int, backward: int) -> bool:
        """Whether `classes` keeps both labels."""
        return True

    def by_direction(self, logits: Tensor) -> Tensor:
        """Probabilities (pairs, forward or backward, unrelated and then each label)."""
        raise NotImplementedError

    def loss(self, fused: Fused, mask: Tensor, targets: Targets) -> Tensor:
        total = F.cross_entropy(
            self(fused.states, targets.pairs), targets.relations, reduction="sum"
        )
        return total / divisor(targets.real.sum())


class PairHead(RelationHead):
    """Scores every unordered pair from one pass over the post.

    It is never told which entity is the head, because in MNRE that gives the answer away. Class 0
    is unrelated, and each label has three more: forward in the text, backward, and both ways.
    """

    def __init__(self, width: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.entity = nn.Sequential(nn.Linear(2 * width, width), nn.GELU())
        self.classify = nn.Sequential(
            nn.Linear(3 * width, width),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(width, 1 + 3 * labels),
        )

    @property
    def null_bias(self) -> Tensor:
        return self.classify[-1].get_parameter("bias").detach()[0]

    @staticmethod
    def class_of(label: int, direction: int) -> int:
        return 1 + 3 * label + direction

    def queries(self, first: range, second: range) -> list[Query]:
        return [Query(first, second)]

    def classes(self, forward: int | None, backward: int | None) -> list[int | None]:
        if not (label := forward or backward):
            return [None if forward is None and backward is None else 0]
        direction = BOTH_WAYS if forward == backward else FORWARD if forward else BACKWARD
        return [self.class_of(label - 1, direction)]

    def can_learn(self, forward: int, backward: int) -> bool:
        return forward == backward or not (forward and backward)

    def forward(self, states: Tensor, pairs: Pairs) -> Tensor:
        first, second = (
            self.entity(
                torch.cat([states[pairs.posts, span[:, 0]], states[pairs.posts, span[:, 1] - 1]], 1)
            )
            for span in (pairs.first, pairs.second)
        )
        return self.classify(torch.cat([first, second, first * second], dim=1)).float()

    def by_direction(self, logits: Tensor) -> Tensor:
        """An unrelated pair is as likely to be given either way round, so each way has half."""
        probabilities = logits.softmax(dim=1)
        labels = probabilities[:, 1:].unflatten(1, (-1, 3)).transpose(1, 2)  # (pairs, 3, labels)
        directed = labels[:, :BOTH_WAYS] + labels[:, BOTH_WAYS:]
        return torch.cat([probabilities[:, None, :1].expand(-1, 2, 1) / 2, directed], dim=2)


class MarkerHead(RelationHead):
    """VDAIN's eq. 17: one pass per ordered pair, with markers around both entities, read at [CLS].

    Such a sequence has [CLS] as its word 0. Class 0 is unrelated, and then come the labels.
    """

    added_tokens = 4

    def __init__(self, width: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.classify = nn.Linear(width, 1 + labels)

    @property
    def null_bias(self) -> Tensor:
        return self.classify.bias.detach()[0]

    def queries(self, first: range, second: range) -> list[Query]:
        return [Query(first, second, marked=True), Query(second, first, marked=True)]

    def classes(self, forward: int | None, backward: int | None) -> list[int | None]:
        return [forward, backward]

    def by_direction(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1).unflatten(0, (-1, 2))

    def forward(self, states: Tensor, pairs: Pairs) -> Tensor:
        return self.classify(states[pairs.posts, 0]).float()


# By the values of `model.relation_head`.
RELATION_HEADS = {"pairs": PairHead, "markers": MarkerHead}
