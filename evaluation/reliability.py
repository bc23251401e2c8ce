"""Calibration error: of the predictions that score 0.8, four in five should be right."""

from collections import defaultdict
from collections.abc import Sequence

from ..corpus.post import Post
from ..inference.predictor import Prediction
from .scores import entity_items, relation_items

# A prediction's score, and whether it is right.
Scored = tuple[float, bool]
_BINS = 10


def scored_by_task(
    gold: Sequence[Post], predictions: Sequence[Prediction]
) -> dict[str, list[Scored]]:
    """Each predicted item's score, and whether it is right. Relations use gold entities."""
    scored: dict[str, list[Scored]] = {"entities": [], "relations": []}
    related = [prediction.given or post for prediction, post in zip(predictions, gold, strict=True)]
    truths = entity_items(gold, gold), relation_items(gold, gold), relation_items(related, gold)
    for post, prediction, entities, relations, labelled in zip(
        gold, predictions, *truths, strict=True
    ):
        if prediction.found and post.is_typed:
            scored["entities"] += [
                (e.score or 0, (e.label, e.span) in entities)
                for e in prediction.found.entities
                if post.is_labelled_for(e.label)
            ]
        if prediction.given:
            spans = [entity.span for entity in prediction.given.entities]
            scored["relations"] += [
                (r.score or 0, item in relations)
                for r in prediction.given.relations
                if (item := (r.label, spans[r.head], spans[r.tail])) in labelled
            ]
    return scored


def calibration_error(scored: Sequence[Scored]) -> float | None:
    """The expected calibration error, over bins of equal width. None without a prediction."""
    excess: dict[int, float] = defaultdict(float)
    for score, right in scored:
        excess[min(int(score * _BINS), _BINS - 1)] += score - right
    return sum(map(abs, excess.values())) / len(scored) if scored else None
