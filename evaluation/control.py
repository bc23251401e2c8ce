"""The picture control: the model with the right pictures, with shuffled ones, and with none."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..batching.predict import Prediction, Predictor
from ..corpus.post import Post
from .reliability import calibration_error, claims_by_task
from .scores import Items, direction_given, entity_items, gain_interval, relation_items, score
from .settings import EvaluateSettings


@dataclass(frozen=True)
class Trial:
    """One split's posts, and their predictions under each condition."""

    posts: Sequence[Post]
    keys: Sequence[str | None]
    right: list[Prediction]
    shuffled: list[Prediction]
    no_picture: list[Prediction]


def shuffle_pictures(keys: Sequence[str | None], seed: int) -> list[str | None]:
    """Deal the pictures out again among the posts that have one. If it can, none keeps its own."""
    generator = random.Random(seed)
    places = [place for place, key in enumerate(keys) if key is not None]
    shuffled = list(keys)
    for place, source in zip(places, generator.sample(places, len(places)), strict=True):
        shuffled[place] = keys[source]
    for place in places:
        for _ in range(100):
            if shuffled[place] != keys[place]:
                break
            other = generator.choice(places)
            if keys[other] != shuffled[place] and shuffled[other] != keys[place]:
                shuffled[place], shuffled[other] = shuffled[other], shuffled[place]
    return shuffled


def run_trial(
    predictor: Predictor, posts: Sequence[Post], keys: Sequence[str | None], seed: int
) -> Trial:
    right = predictor(posts, keys)
    if not any(keys):
        return Trial(posts, keys, right, right, right)
    shuffled = predictor(posts, shuffle_pictures(keys, seed))
    return Trial(posts, keys, right, shuffled, predictor(posts, [None] * len(posts)))


def items_by_task(
    gold: Sequence[Post], predictions: Sequence[Prediction]
) -> dict[str, tuple[list[Items], list[Items]]]:
    """Gold and predicted items for each head that the model has. Relations use gold entities."""
    tasks = {}
    if found := [prediction.found for prediction in predictions if prediction.found]:
        tasks["entities"] = entity_items(gold, gold), entity_items(found, gold)
    if given := [prediction.given for prediction in predictions if prediction.given]:
        tasks["relations"] = relation_items(gold, gold), relation_items(given, gold)
    return tasks


def trial_metrics(trial: Trial, settings: EvaluateSettings) -> dict[str, dict[str, Any]]:
    shuffled = items_by_task(trial.posts, trial.shuffled)
    no_picture = items_by_task(trial.posts, trial.no_picture)
    claims, metrics = claims_by_task(trial.posts, trial.right), {}
    for task, (gold, right) in items_by_task(trial.posts, trial.right).items():
        low, high = gain_interval(gold, right, shuffled[task][1], settings.resamples, settings.seed)
        metrics[task] = score(gold, right) | {
            "f1_shuffled": score(*shuffled[task])["f1"],
            "f1_no_picture": score(*no_picture[task])["f1"],
            "gain_low": low,
            "gain_high": high,
            "calibration_error": calibration_error(claims[task]),
            "posts": len(trial.posts),
            "posts_with_picture": sum(map(bool, trial.keys)),
        }
    if "relations" in metrics:
        accuracy, f1 = direction_given(trial.posts, [own.directed for own in trial.right])
        found = [prediction.found for prediction in trial.right if prediction.found]
        wanted = relation_items(trial.posts, trial.posts)
        end_to_end = score(wanted, relation_items(found, trial.posts)) if found else {}
        metrics["relations"] |= {
            "accuracy": accuracy,
            "f1_direction_given": f1,
            "f1_end_to_end": end_to_end.get("f1"),
        }
    return metrics
