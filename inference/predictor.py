"""Posts through the network and back to posts. Evaluation and prediction both come through here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ..batching.collate import collate_pairs
from ..batching.passages import Passage, candidates
from ..batching.pictures import PictureTable
from ..corpus.picture_manifest import PictureKeys
from ..corpus.post import UNRELATED, Entity, Post, Relation
from ..corpus.words import Words, split_words
from ..models.fusion import Fused
from .calibration import Calibration
from .model import Model

# Of a batch on a CPU. A GPU takes several times as many.
_TOKENS, _PASSAGES, _ON_A_GPU = 1024, 64, 8
_PAIRS_AT_ONCE = 4096


@dataclass(frozen=True)
class Prediction:
    """`found` has the model's own entities, and `given` the post's; each with its relations.

    Either is None unless it was asked for and the model has the head. `directed` is the label of
    each (head, tail) among the given entities if that direction is known, as published scores take
    it. `matches` holds DEHA's level and best vector for the first word of each found entity.

    `entropy` sums that of the words' tags, and `embedding` is the mean of their states, weighted
    by it.
    """

    found: Post | None = None
    given: Post | None = None
    directed: dict[tuple[int, int], str] = field(default_factory=dict)
    matches: list[list[int]] = field(default_factory=list)
    entropy: float = field(default=0.0, compare=False)
    embedding: np.ndarray | None = field(default=None, compare=False)

    @property
    def post(self) -> Post:
        """The model's own answer: with its entities, if it has that head."""
        post = self.found or self.given
        assert post
        return post


@dataclass(frozen=True)
class _Encoded:
    words: Words
    passage: Passage
    states: Tensor  # (n, d)


class Predictor:
    def __init__(self, model: Model, pictures: PictureTable) -> None:
        self.model, self.network, self.pictures = model, model.network, pictures
        self._entity_score, self._relation_score = (
            model.calibrations.get(task, Calibration()) for task in ("entities", "relations")
        )

    @torch.inference_mode()
    def __call__(
        self,
        posts: Sequence[Post],
        keys: Sequence[PictureKeys],
        *,
        find: bool = True,
        relate_given: bool = True,
    ) -> list[Prediction]:
        """`keys` names each post's pictures in the table."""
        self.network.eval()
        find = find and self.network.entities is not None
        relate_given = relate_given and self.network.relations is not None
        words = [split_words(post.text) for post in posts]
        passages = list(map(self.model.passage, words, keys))
        predictions = [
            Prediction(
                found=replace(post, entities=(), relations=(), labelled_types=None)
                if find
                else None,
                given=replace(post, relations=()) if relate_given else None,
            )
            for post in posts
        ]
        for indices in _batches(passages, self.model.device):
            encodings = [_Encoded(words[p], passages[p], torch.empty(0)) for p in indices]
            some = [posts[index] for index in indices]
            results = [predictions[index] for index in indices]
            if find or not any(head.added_tokens for head in self.network.heads.values()):
                batch = self.model.collate([passages[p] for p in indices], self.pictures)
                fused: Fused = self.network(batch)
                encodings = [
                    replace(r, states=s) for r, s in zip(encodings, fused.states, strict=True)
                ]
                if find:
                    results = self._find(some, encodings, fused, batch.mask)
            if relate_given:
                results = [
                    replace(result, given=given, directed=directed)
                    for result, (given, directed) in zip(
                        results, self._relate(some, encodings), strict=True
                    )
                ]
            for index, result in zip(indices, results, strict=True):
                predictions[index] = result
        return predictions

    def _find(
        self, posts: list[Post], encodings: list[_Encoded], fused: Fused, mask: Tensor
    ) -> list[Prediction]:
        assert self.network.entities
        decoded = self.network.entities.decode(fused, mask)
        spans = [path.spans for path in decoded]
        found = [
            replace(
                post,
                entities=tuple(
                    Entity(
                        encoding.words.starts[span.start],
                        encoding.words.ends[span.end - 1],
                        span.label,
                        self._entity_score(score),
                    )
                    for span, score in scored
                ),
                relations=(),
                labelled_types=None,
            )
            for post, encoding, scored in zip(posts, encodings, spans, strict=True)
        ]
        if self.network.relations:
            found = [post for post, _ in self._relate(found, encodings)]
        matches = None if fused.matches is None else fused.matches.tolist()
        entropies = pad_sequence([torch.from_numpy(p.entropies) for p in decoded], batch_first=True)
        weights = F.normalize(entropies + 1e-9, p=1).float().to(mask.device) * mask
        embeddings = (weights[..., None] * fused.states).sum(dim=1).cpu().numpy()
        return [
            Prediction(
                post,
                matches=[matches[row][span.start] for span, _ in spans[row]] if matches else [],
                entropy=decoded[row].entropies.sum().item(),
                embedding=embeddings[row],
            )
            for row, post in enumerate(found)
        ]

    def _relate(
        self, posts: list[Post], encodings: list[_Encoded]
    ) -> list[tuple[Post, dict[tuple[int, int], str]]]:
        reach = self.network.settings.relation_reach
        pairs = [
            (row, pair)
            for row, (post, encoding) in enumerate(zip(posts, encodings, strict=True))
            for pair in candidates(encoding.words, post.entities, reach)
        ]
        relations: list[list[Relation]] = [[] for _ in posts]
        directed: list[dict[tuple[int, int], str]] = [{} for _ in posts]
        names = [UNRELATED, *self.network.labels.relations]
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = pairs[start : start + _PAIRS_AT_ONCE]
            spans = [(row, pair.first_words, pair.second_words) for row, pair in some]
            probabilities = self._by_direction(spans, encodings)  # (pairs, 2, 1 + labels)
            scores, labels = probabilities[..., 1:].max(dim=-1)
            # Without the direction, a label must also beat the other direction.
            holds = scores > 1 - probabilities[..., 1:].sum(dim=-1)
            columns = (
                part.tolist() for part in (holds, labels + 1, scores, probabilities.argmax(dim=-1))
            )
            for (row, pair), *ways in zip(some, *columns, strict=True):
                ends = [(pair.first, pair.second), (pair.second, pair.first)]
                for (head, tail), held, label, score, known in zip(ends, *ways, strict=True):
                    directed[row][head, tail] = names[known]
                    if held:
                        probability = self._relation_score(score)
                        relations[row].append(Relation(head, tail, names[label], probability))
        return [
            (replace(post, relations=tuple(found)), labels)
            for post, found, labels in zip(posts, relations, directed, strict=True)
        ]

    def _by_direction(
        self, spans: list[tuple[int, range, range]], encodings: list[_Encoded]
    ) -> Tensor:
        head, device = self.network.relations, self.model.device
        assert head
        queries = [(row, query) for row, *pair in spans for query in head.queries(*pair)]
        if not any(query.marked for _, query in queries):
            states = torch.stack([encoding.states for encoding in encodings])
            pairs = [(row, query.first, query.second) for row, query in queries]
            return head.by_direction(head(states, collate_pairs(pairs, device)))
        marked = [self.model.marked(encodings[row].passage, query) for row, query in queries]
        logits = {}
        for indices in _batches(marked, device):
            fused = self.network(self.model.collate([marked[n] for n in indices], self.pictures))
            rows = collate_pairs([(row, range(1), range(1)) for row in range(len(indices))], device)
            logits.update(zip(indices, head(fused.states, rows), strict=True))
        return head.by_direction(torch.stack([logits[index] for index in range(len(marked))]))


def _batches(passages: Sequence[Passage], device: torch.device) -> Iterator[list[int]]:
    """Indices of passages of like length. Those with no words are left out."""
    lengths = {index: passage.tokens for index, passage in enumerate(passages) if passage.token_ids}
    batch: list[int] = []
    factor = 1 if device.type == "cpu" else _ON_A_GPU
    for index in sorted(lengths, key=lambda index: lengths[index]):
        full = (len(batch) + 1) * lengths[index] > factor * _TOKENS
        if batch and (full or len(batch) == factor * _PASSAGES):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
