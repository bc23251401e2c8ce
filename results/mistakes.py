"""What became of each gold entity or relation on dev, as counts that hold none of the corpus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from sidelight.corpus.post import UNRELATED, Entity, Post


def count_mistakes(
    train: Sequence[Post], gold: Sequence[Post], predicted: Sequence[Post]
) -> dict[str, Any]:
    """`known` counts the names, or pairs of names, that train holds too; `new` counts the rest."""
    outcomes = _relations if any(post.relations for post in gold) else _entities
    known = {name for post in train for _, name in outcomes(post, post)}
    counts = {"known": Counter(), "new": Counter()}
    for truth, found in zip(gold, predicted, strict=True):
        for outcome, name in outcomes(truth, found):
            counts["known" if name in known else "new"][outcome] += 1
    return {part: dict(sorted(counted.items())) for part, counted in counts.items()}


def _entities(gold: Post, predicted: Post) -> Iterator[tuple[str, str]]:
    def touches(entity: Entity, post: Post) -> bool:
        return any(entity.start < other.end and other.start < entity.end for other in post.entities)

    labels = {entity.span: entity.label for entity in predicted.entities}
    for entity in gold.entities:
        if entity.span in labels:
            outcome = "right" if labels[entity.span] == entity.label else "label"
        else:
            outcome = "boundary" if touches(entity, predicted) else "missed"
        yield outcome, entity.text.lower()
    for entity in predicted.entities:
        if not touches(entity, gold):
            yield "spurious", entity.text.lower()


def _relations(gold: Post, predicted: Post) -> Iterator[tuple[str, frozenset[str]]]:
    """Both posts have the gold entities."""
    wanted, found = (
        {
            (relation.head, relation.tail): relation.label
            for relation in post.relations
            if relation.label != UNRELATED
        }
        for post in (gold, predicted)
    )

    def names(ends: tuple[int, int]) -> frozenset[str]:
        return frozenset(gold.entities[end].text.lower() for end in ends)

    for ends, label in wanted.items():
        if found.get(ends) == label:
            yield "right", names(ends)
        elif found.get(ends[::-1]) == label:
            yield "direction", names(ends)
        else:
            yield "label" if ends in found or ends[::-1] in found else "missed", names(ends)
    for ends in found:
        if ends not in wanted and ends[::-1] not in wanted:
            yield "spurious", names(ends)
