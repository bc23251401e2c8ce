"""Scoring files of predictions, from Sidelight or from any other system."""

import logging
from pathlib import Path
from typing import Any

from ..corpus.errors import SidelightError
from ..corpus.labelled import labelled_posts, merge_copies
from ..corpus.post import Post
from ..corpus.readers import Reading, read_posts
from .scores import Items, entity_items, f1_counts, gain_interval, relation_items, score
from .settings import EvaluateSettings

log = logging.getLogger(__name__)


def score_files(
    gold: Path, predicted: Path, against: Path | None = None, encoding: str | None = None
) -> dict[str, Any]:
    """Scores by task. With `against`, also its F1 and the interval of the gain over it."""
    reading = Reading(encoding=encoding)
    posts = merge_copies(read_posts(gold, reading), gold, reading)
    truth = labelled_posts(posts, gold, reading)
    for remark in reading.remarks(gold):
        log.warning("%s", remark)
    wanted = _items(truth, truth)
    first = _items(_aligned(predicted, posts, gold), truth)
    second = _items(_aligned(against, posts, gold), truth) if against else None
    scores = {task: score(items, first[task]) for task, items in wanted.items() if any(items)}
    if not scores:
        raise SidelightError(f"{gold} has no typed entities and no relations to score against.")
    if second:
        settings = EvaluateSettings()
        for task, figures in scores.items():
            other = score(wanted[task], second[task])["f1"]
            ours, theirs = (f1_counts(wanted[task], items[task]) for items in (first, second))
            low, high = gain_interval(ours, theirs, settings.resamples, settings.seed)
            figures |= {"f1_against": other, "gain": figures["f1"] - other}
            figures |= {"gain_low": low, "gain_high": high}
    return scores


def _items(posts: list[Post], gold: list[Post]) -> dict[str, list[Items]]:
    return {"entities": entity_items(posts, gold), "relations": relation_items(posts, gold)}


def _aligned(path: Path, truth: list[Post], gold: Path) -> list[Post]:
    """The predictions for the labelled posts. The file may hold those for the others too."""
    posts = merge_copies(read_posts(path), path, Reading())
    if len(posts) != len(truth):
        truth = [post for post in truth if post.entities_labelled]
    if len(posts) != len(truth):
        raise SidelightError(
            f"{path} has {len(posts)} posts and {gold} has {len(truth)}. "
            "Give one prediction per post, in the same order."
        )
    if not any(post.entities_labelled for post in posts):
        raise SidelightError(f"{path} holds no predictions: no post of it has `entities`.")
    for number, (post, wanted) in enumerate(zip(posts, truth, strict=True), start=1):
        if post.text != wanted.text:
            raise SidelightError(
                f"{path}, post {number}: the text is {post.text!r:.60}, but in {gold} it is "
                f"{wanted.text!r:.60}. Give the same texts in the same order."
            )
    return [post for post, wanted in zip(posts, truth, strict=True) if wanted.entities_labelled]
