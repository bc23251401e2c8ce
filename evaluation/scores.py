"""Precision, recall and F1 over sets of labelled items, and the paired bootstrap.

An entity is right if its span and type both are, which is what seqeval's default mode counts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..corpus.post import UNRELATED, Post, lists_unrelated

# One post's entities or relations. Each item is a tuple that starts with its label.
Items = set[tuple[Any, ...]]
# Per post, the numerator and the denominator of F1.
Counts = list[list[int]]
# The other label of an item that is missed, or spurious.
NOTHING = "(nothing)"


def entity_items(posts: Sequence[Post], gold: Sequence[Post]) -> list[Items]:
    """A type counts only where `gold` is labelled for it.

    A gold post with an entity of unknown type cannot be scored, and counts for nothing.
    """
    return [
        {(e.label or UNRELATED, e.span) for e in post.entities if truth.is_labelled_for(e.label)}
        if truth.is_typed
        else set()
        for post, truth in zip(posts, gold, strict=True)
    ]


def relation_items(posts: Sequence[Post], gold: Sequence[Post]) -> list[Items]:
    """A relation is right if its label, its direction and both its spans are.

    One about a post or a pair that `gold` leaves unlabelled counts for nothing.
    """
    only_listed = lists_unrelated(gold)

    def triples(post: Post) -> Items:
        spans = [entity.span for entity in post.entities]
        return {(r.label, spans[r.head], spans[r.tail]) for r in post.relations}

    def items(post: Post, truth: Post) -> Items:
        related = {item for item in triples(post) if item[0] != UNRELATED}
        if not only_listed:
            return related
        spans = {entity.span for entity in truth.entities}
        listed = {frozenset(ends) for _, *ends in triples(truth)}
        return {i for i in related if frozenset(i[1:]) in listed or not spans.issuperset(i[1:])}

    return [
        items(post, truth) if truth.relations_labelled else set()
        for post, truth in zip(posts, gold, strict=True)
    ]


def direction_given(
    gold: Sequence[Post], directed: Sequence[Mapping[tuple[int, int], str]]
) -> tuple[float, float]:
    """Accuracy and F1 over rows of (head, tail, label): the published protocol.

    Where a corpus lists no unrelated pairs, its unmarked pairs are rows too, in text order.
    """
    only_listed, answers = lists_unrelated(gold), []
    for post, labels in zip(gold, directed, strict=True):
        rows = [((r.head, r.tail), r.label) for r in post.relations]
        if post.relations_labelled and not only_listed:
            marked = {frozenset(ends) for ends, _ in rows}
            order = sorted(range(len(post.entities)), key=lambda e: post.entities[e].span)
            rows += [(p, UNRELATED) for p in combinations(order, 2) if frozenset(p) not in marked]
        answers += [(truth, labels.get(ends, UNRELATED)) for ends, truth in rows]
    right = sum(truth == answer != UNRELATED for truth, answer in answers)
    predictions, wanted = (sum(row[side] != UNRELATED for row in answers) for side in (1, 0))
    accuracy = sum(truth == answer for truth, answer in answers) / max(1, len(answers))
    return accuracy, _ratios(right, predictions, wanted)["f1"]


def score(gold: Sequence[Items], predicted: Sequence[Items]) -> dict[str, Any]:
    wanted = Counter(item[0] for items in gold for item in items)
    predictions = Counter(item[0] for items in predicted for item in items)
    right = Counter(
        i[0] for truth, items in zip(gold, predicted, strict=True) for i in truth & items
    )
    return _ratios(right.total(), predictions.total(), wanted.total()) | {
        "by_label": {
            label: _ratios(right[label], predictions[label], wanted[label])
            for label in sorted(wanted | predictions)
        }
    }


def label_pairs(truth: Items, found: Items) -> Iterator[tuple[str, str]]:
    """The gold and the predicted label at each place of one post."""
    yield from ((item[0], item[0]) for item in truth & found)
    others = defaultdict(list)
    for label, *spans in sorted(found - truth):
        others[tuple(spans)].append(label)
    for label, *spans in sorted(truth - found):
        yield label, others[tuple(spans)].pop() if others[tuple(spans)] else NOTHING
    yield from ((NOTHING, label) for labels in others.values() for label in labels)


def f1_counts(gold: Sequence[Items], predicted: Sequence[Items]) -> Counts:
    return [
        [2 * len(truth & found), len(truth) + len(found)]
        for truth, found in zip(gold, predicted, strict=True)
    ]


def f1_of(counts: Counts) -> float:
    return sum(right for right, _ in counts) / max(1, sum(total for _, total in counts))


def gain_interval(one: Counts, other: Counts, resamples: int, seed: int) -> tuple[float, float]:
    """The 95% interval of one system's F1 minus the other's, over posts drawn with replacement."""
    f1 = resampled_f1(np.hstack([one, other]), resamples, seed)
    low, high = np.quantile(f1[:, 0] - f1[:, 1], [0.025, 0.975])
    return float(low), float(high)


def f1_interval(counts: Counts, resamples: int, seed: int) -> tuple[float, float]:
    """The 95% interval of F1, over posts drawn with replacement.

    A post that is all right and one that is all wrong are added, as Agresti and Coull add to a
    proportion. Otherwise a few posts without a mistake would give an interval of no width.
    """
    size = max(2.0, float(np.mean([total for _, total in counts if total] or [0])))
    f1 = resampled_f1(np.array([*counts, [size, size], [0, size]]), resamples, seed)
    low, high = np.quantile(f1, [0.025, 0.975])
    return min(float(low), f1_of(counts)), max(float(high), f1_of(counts))


def resampled_f1(counts: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """(resamples, systems), from each system's two columns."""
    random = np.random.default_rng(seed)
    sums = np.array([random.choice(counts, len(counts)).sum(axis=0) for _ in range(resamples)])
    return sums[:, ::2] / np.maximum(sums[:, 1::2], 1)


def weakest_label(by_label: Mapping[str, Any]) -> str | None:
    """Of those that the gold posts have. A tie goes to the more common."""
    rows = {
        label: (row["f1"], -row["support"]) for label, row in by_label.items() if row["support"]
    }
    return min(rows, key=rows.__getitem__, default=None)


def _ratios(right: int, predictions: int, wanted: int) -> dict[str, Any]:
    return {
        "precision": right / max(1, predictions),
        "recall": right / max(1, wanted),
        "f1": 2 * right / max(1, predictions + wanted),
        "support": wanted,
    }
