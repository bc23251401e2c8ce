"""Scoring files of predictions, from Sidelight or from any other system."""

from pathlib import Path
from typing import Any

from ..corpus.errors import SidelightError
from ..corpus.post import Post
from ..corpus.readers import read_posts
from .scores import Items, entity_items, gain_interval, relation_items, score
from .settings import EvaluateSettings


def score_files(gold: Path, predicted: Path, against: Path | None = None) -> dict[str, Any]:
    """Scores by task. With `against`, also its F1 and the interval of the gain over it."""
    truth = read_posts(gold)
    wanted = _items(truth, truth)
    first = _items(_aligned(predicted, truth, gold), truth)
    second = _items(_aligned(against, truth, gold), truth) if against else None
    scores = {task: score(items, first[task]) for task, items in wanted.items() if any(items)}
    if not scores:
        raise SidelightError(f"{gold} has no typed entities and no relations to score against.")
    if second:
        settings = EvaluateSettings()
        for task, own in scores.items():
            other = score(wanted[task], second[task])["f1"]
            low, high = gain_interval(
                wanted[task], first[task], second[task], settings.resamples, settings.seed
            )
            own |= {"f1_against": other, "gain": own["f1"] - other}
            own |= {"gain_low": low, "gain_high": high}
    return scores


def _items(posts: list[Post], gold: list[Post]) -> dict[str, list[Items]]:
    return {"entities": entity_items(posts, gold), "relations": relation_items(posts)}


def _aligned(path: Path, truth: list[Post], gold: Path) -> list[Post]:
    posts = read_posts(path)
    if len(posts) != len(truth):
        raise SidelightError(
            f"{path} has {len(posts)} posts and {gold} has {len(truth)}. "
            "Give one prediction per post, in the same order."
        )
    for number, (post, wanted) in enumerate(zip(posts, truth, strict=True), start=1):
        if post.text != wanted.text:
            raise SidelightError(
                f"{path}, post {number}: the text is {post.text!r:.60}, but in {gold} it is "
                f"{wanted.text!r:.60}. Give the same texts in the same order."
            )
    return posts
