"""A CRF that forbids illegal tag sequences (VDAIN eq. 15-16).

The parameters are pytorch-crf's. The likelihood is ours, since it shares its recursion with the
span probabilities, which pytorch-crf lacks; and so is decoding, which it does post by post.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np
import torch
import torchcrf
from torch import Tensor
from torch.nn import functional as F

from ...corpus.tags import Span, tags_to_spans
from ..masks import ABSENT

# Beyond this, products of whole matrices cost a GPU more than a kernel per word.
_MOST_TAGS_IN_HALVES = 48


def continues(before: str, tag: str) -> bool:
    """Whether `tag` goes on with the entity of `before`, in BIO, BIOES or BILOU."""
    return tag[0] in "IEL" and before[0] in "BI" and before[2:] == tag[2:]


def may_follow(before: str, tag: str) -> bool:
    """The start of a post counts as `O`."""
    return tag[0] not in "IEL" or continues(before, tag)


@dataclass(frozen=True)
class Decoded:
    """One post's best path."""

    spans: list[tuple[Span, float]]  # each with the probability of exactly that span
    entropies: np.ndarray  # of each word's tag, in nats


class Crf(torchcrf.CRF):
    """Emissions are (B, n, tags). Each row of a mask starts with True and has no gaps."""

    def __init__(self, tags: Sequence[str]) -> None:
        super().__init__(len(tags), batch_first=True)
        self.tags = list(tags)
        # At this score a transition gets no gradient, so training never brings it back.
        self.score_illegal(ABSENT)

    @torch.no_grad()
    def score_illegal(self, score: float) -> None:
        allowed = torch.tensor([[may_follow(a, b) for b in self.tags] for a in self.tags])
        illegal = ~allowed.to(self.transitions.device)
        self.transitions.masked_fill_(illegal, score)
        self.start_transitions.masked_fill_(illegal[self.tags.index("O")], score)

    def negative_log_likelihood(
        self, emissions: Tensor, tags: Tensor, mask: Tensor, unlabelled: Tensor | None = None
    ) -> Tensor:
        """One value per post.

        `unlabelled` (B, tags) marks the tags that a post's O may stand for. The likelihood is then
        summed over all paths that agree with the labels (Tsuboi et al. 2008).
        """
        posts, last = torch.arange(len(tags), device=tags.device), mask.sum(dim=1) - 1

        def over_all_paths(scores: Tensor) -> Tensor:
            if scores.is_cuda and self.num_tags <= _MOST_TAGS_IN_HALVES:
                ends = _last_sums(scores, mask, self.start_transitions, self.transitions)
                return (ends + self.end_transitions).logsumexp(dim=1)
            forward = _path_sums(scores, self.start_transitions, self.transitions)
            return (forward[posts, last] + self.end_transitions).logsumexp(dim=1)

        if unlabelled is None:
            emitted = emissions.gather(2, tags[..., None])[..., 0] * mask
            moved = self.transitions[tags[:, :-1], tags[:, 1:]] * mask[:, 1:]
            ends = self.start_transitions[tags[:, 0]] + self.end_transitions[tags[posts, last]]
            gold = emitted.sum(dim=1) + moved.sum(dim=1) + ends
        else:
            agrees = tags[..., None] == torch.arange(self.num_tags, device=tags.device)
            agrees = agrees | (agrees[..., self.tags.index("O"), None] & unlabelled[:, None])
            gold = over_all_paths(emissions.masked_fill(~agrees, ABSENT))
        return (over_all_paths(emissions) - gold).float()

    @torch.no_grad()
    def best_paths(self, emissions: Tensor, mask: Tensor) -> list[Decoded]:
        # Double precision: over thousands of words the sums outgrow single precision.
        parts = (emissions, self.start_transitions, self.transitions, self.end_transitions)
        emitted, first, between, last = (part.detach().cpu().double() for part in parts)
        lengths = mask.sum(dim=1).cpu()
        reverse = (lengths[:, None] - 1 - torch.arange(mask.shape[1])).clamp(min=0)
        reverse = reverse[..., None].expand_as(emitted)
        ahead = _path_sums(emitted, first, between)
        behind = _path_sums(emitted.gather(1, reverse), last, between.T).gather(1, reverse)
        entropies = torch.special.entr((ahead + behind - emitted).softmax(dim=2)).sum(dim=2).numpy()
        forward, backward, scores, start, moves, end = (
            tensor.numpy() for tensor in (ahead, behind, emitted, first, between, last)
        )
        totals = np.logaddexp.reduce(backward[:, 0] + start, axis=1)

        def probability(post: int, path: list[int], span: Span) -> float:
            inside = sum(
                moves[path[word - 1], path[word]] + scores[post, word, path[word]]
                for word in range(span.start + 1, span.end)
            )
            if span.end == len(path):
                rest = end[path[-1]]
            else:
                final = path[span.end - 1]
                stops = [not continues(self.tags[final], tag) for tag in self.tags]
                rest = np.logaddexp.reduce((moves[final] + backward[post, span.end])[stops])
            before = forward[post, span.start, path[span.start]]
            return min(1.0, math.exp(before + inside + rest - totals[post]))

        def decoded(post: int, path: list[int]) -> Decoded:
            spans = tags_to_spans([self.tags[tag] for tag in path])
            scored = [(span, probability(post, path, span)) for span in spans]
            return Decoded(scored, entropies[post, : len(path)])

        return list(
            starmap(decoded, enumerate(_viterbi(scores, start, moves, end, lengths.numpy())))
        )


def _viterbi(
    scores: np.ndarray, start: np.ndarray, moves: np.ndarray, end: np.ndarray, lengths: np.ndarray
) -> list[list[int]]:
    """Exact, without trying every pair of tags."""
    allowed = moves > ABSENT / 2
    free = allowed.all(axis=0)
    # A tag that may follow any is reached from one that is within this much of the best.
    spread = np.ptp(moves[:, free], axis=0).max()
    inner = np.flatnonzero(~free)
    sources = np.argsort(~allowed[:, inner], axis=0, kind="stable")[:2]  # Its B and itself.
    best = [start + scores[:, 0]]
    for word in range(1, scores.shape[1]):
        last = best[-1]
        count = max(1, (last >= last.max(axis=1, keepdims=True) - spread).sum(axis=1).max())
        near = np.argpartition(-last, count - 1, axis=1)[:, :count]
        reached = (np.take_along_axis(last, near, axis=1)[..., None] + moves[near]).max(axis=1)
        reached[:, inner] = (last[:, sources] + moves[sources, inner]).max(axis=1)
        best.append(np.where((word < lengths)[:, None], reached + scores[:, word], last))
    path = [(best[-1] + end).argmax(axis=1)]
    for word in reversed(range(1, scores.shape[1])):
        before = (best[word - 1] + moves[:, path[-1]].T).argmax(axis=1)
        path.append(np.where(word < lengths, before, path[-1]))
    return [p[:n] for p, n in zip(np.stack(path[::-1], axis=1).tolist(), lengths, strict=True)]


def _path_sums(emissions: Tensor, start: Tensor, transitions: Tensor) -> Tensor:
    """At [post, i, tag], the log of the summed scores of all paths to that tag at word i.

    The scaled forward algorithm, with one matrix product per word. In double precision, a path is
    lost only once it is e^700 times less likely than the best.
    """
    dtype = torch.float32 if emissions.is_mps else torch.float64
    logits = torch.cat([emissions[:, :1] + start, emissions[:, 1:]], dim=1).to(dtype)
    peaks = logits.detach().amax(dim=2, keepdim=True)
    moves, sums, totals = transitions.to(dtype).exp(), [], []
    for factors in (logits - peaks).exp().unbind(dim=1):
        step = (sums[-1] @ moves) * factors if sums else factors
        totals.append(step.detach().sum(dim=1, keepdim=True))
        sums.append(step / totals[-1])
    scales = (torch.stack(totals, dim=1).log() + peaks).cumsum(dim=1)
    return torch.stack(sums, dim=1).clamp(min=torch.finfo(dtype).tiny).log() + scales


def _last_sums(emissions: Tensor, mask: Tensor, start: Tensor, transitions: Tensor) -> Tensor:
    """`_path_sums` at each post's last word, in log n steps: its words' matrices, in pairs."""
    words, tags = emissions.shape[1:]
    first = torch.arange(words, device=mask.device)[:, None, None] == 0
    logits = (torch.where(first, start, transitions) + emissions[:, :, None]).double()
    peaks = logits.detach().amax(dim=(2, 3), keepdim=True)
    padding = [0, (1 << (words - 1).bit_length()) - words]
    matrices = torch.where(
        F.pad(mask, padding)[..., None, None],
        F.pad((logits - peaks).exp(), [0, 0, 0, 0, *padding]),
        torch.eye(tags, device=mask.device),
    )
    scale = (peaks.flatten(1) * mask).sum(dim=1)
    while matrices.shape[1] > 1:
        matrices = torch.matmul(*matrices.unflatten(1, (-1, 2)).unbind(dim=2))
        peaks = matrices.detach().amax(dim=(2, 3), keepdim=True)
        matrices, scale = matrices / peaks, scale + peaks.log().flatten(1).sum(dim=1)
    return matrices[:, 0, 0].clamp(min=torch.finfo(torch.float64).tiny).log() + scale[:, None]
