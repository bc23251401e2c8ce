"""Whether scores mean what they say: of the claims that score 0.8, four in five should be right."""

from collections import defaultdict
from collections.abc import Sequence

from ..batching.predict import Prediction
from ..corpus.post import Post
from .scores import entity_items, relation_items

Claim = tuple[float, bool]
_BINS = 10


def claims_by_task(
    gold: Sequence[Post], predictions: Sequence[Prediction]
) -> dict[str, list[Claim]]:
    """Each predicted item's score, and whether it is right. Relations use gold entities."""
    claims: dict[str, list[Claim]] = {"entities": [], "relations": []}
    related = [prediction.given or post for prediction, post in zip(predictions, gold, strict=True)]
    truths = entity_items(gold, gold), relation_items(gold, gold), relation_items(related, gold)
    for post, prediction, entities, relations, scored in zip(
        gold, predictions, *truths, strict=True
    ):
        if prediction.found and post.is_typed:
            claims["entities"] += [
                (e.score or 0, (e.label, e.span) in entities) for e in prediction.found.entities
            ]
        if prediction.given:
            spans = [entity.span for entity in prediction.given.entities]
            claims["relations"] += [
                (r.score or 0, item in relations)
                for r in prediction.given.relations
                if (item := (r.label, spans[r.head], spans[r.tail])) in scored
            ]
    return claims


def calibration_error(claims: Sequence[Claim]) -> float | None:
    """The expected calibration error, over bins of equal width. None without a claim."""
    excess: dict[int, float] = defaultdict(float)
    for score, right in claims:
        excess[min(int(score * _BINS), _BINS - 1)] += score - right
    return sum(map(abs, excess.values())) / len(claims) if claims else None
