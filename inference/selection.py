"""Active learning: the posts that a model is least sure of, and that are unlike each other."""

import heapq
from collections.abc import Callable, Iterable

import numpy as np

from .predictor import Prediction

# Only this many times the wanted number are kept, so memory does not grow with the pool.
_CANDIDATES = 10


def select[Item](
    items: Iterable[Item], count: int, prediction_of: Callable[[Item], Prediction]
) -> list[Item]:
    """The most worth labelling comes first."""
    kept = heapq.nlargest(_CANDIDATES * count, items, key=lambda item: prediction_of(item).entropy)
    if not kept:
        return []
    predictions = list(map(prediction_of, kept))
    entropies = np.array([prediction.entropy for prediction in predictions])
    embeddings = np.array([prediction.embedding for prediction in predictions], np.float32)
    return [kept[index] for index in diverse_order(entropies, embeddings, count)]


def diverse_order(entropies: np.ndarray, embeddings: np.ndarray, count: int) -> list[int]:
    """Each next one has the largest entropy times cosine distance to the nearest before it."""
    units = embeddings - embeddings.mean(axis=0)
    units /= np.linalg.norm(units, axis=1, keepdims=True).clip(min=1e-12)
    distances, chosen = np.ones(len(units)), []
    for _ in range(min(count, len(units))):
        worth = entropies * distances
        worth[chosen] = -np.inf
        chosen.append(int(worth.argmax()))
        distances = np.minimum(distances, 1 - units @ units[chosen[-1]])
    return chosen
