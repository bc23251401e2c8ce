"""The picture control: the model with the right pictures, with shuffled ones, and with none."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..corpus.picture_manifest import PictureKeys
from ..corpus.post import Post
from ..inference.predictor import Prediction, Predictor
from .reliability import calibration_error, scored_by_task
from .scores import Items, direction_given, entity_items, gain_interval, relation_items, score
from .settings import EvaluateSettings


@dataclass(frozen=True)
class PictureControl:
    """One split's posts, and their predictions under each condition."""

    posts: Sequence[Post]
    keys: Sequence[PictureKeys]
    right: list[Prediction]
    shuffled: list[Prediction]
    no_picture: list[Prediction]


def shuffle_pictures(keys: Sequence[PictureKeys], seed: int) -> list[PictureKeys]:
    """Shuffle the pictures among the posts that have any. If it can, none keeps its own."""
    generator = random.Random(seed)
    indices = [index for index, key in enumerate(keys) if key]
    shuffled = list(keys)
    for index, source in zip(indices, generator.sample(indices, len(indices)), strict=True):
        shuffled[index] = keys[source]
    for index in indices:
        for _ in range(100):
            if shuffled[index] != keys[index]:
                break
            other = generator.choice(indices)
            if keys[other] != shuffled[index] and shuffled[other] != keys[index]:
                shuffled[index], shuffled[other] = shuffled[other], shuffled[index]
    return shuffled


def run_control(
    predictor: Predictor, posts: Sequence[Post], keys: Sequence[PictureKeys], seed: int
) -> PictureControl:
    right = predictor(posts, keys)
    if not any(keys):
        return PictureControl(posts, keys, right, right, right)
    shuffled = predictor(posts, shuffle_pictures(keys, seed))
    return PictureControl(posts, keys, right, shuffled, predictor(posts, [()] * len(posts)))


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


def control_metrics(
    control: PictureControl, settings: EvaluateSettings
) -> dict[str, dict[str, Any]]:
    shuffled = items_by_task(control.posts, control.shuffled)
    no_picture = items_by_task(control.posts, control.no_picture)
    scored, metrics = scored_by_task(control.posts, control.right), {}
    for task, (gold, right) in items_by_task(control.posts, control.right).items():
        low, high = gain_interval(gold, right, shuffled[task][1], settings.resamples, settings.seed)
        metrics[task] = score(gold, right) | {
            "f1_shuffled": score(*shuffled[task])["f1"],
            "f1_no_picture": score(*no_picture[task])["f1"],
            "gain_low": low,
            "gain_high": high,
            "calibration_error": calibration_error(scored[task]),
            "posts": len(control.posts),
            "posts_with_picture": sum(map(bool, control.keys)),
        }
    if "relations" in metrics:
        accuracy, f1 = direction_given(
            control.posts, [prediction.directed for prediction in control.right]
        )
        found = [prediction.found for prediction in control.right if prediction.found]
        wanted = relation_items(control.posts, control.posts)
        end_to_end = score(wanted, relation_items(found, control.posts)) if found else {}
        metrics["relations"] |= {
            "accuracy": accuracy,
            "f1_direction_given": f1,
            "f1_end_to_end": end_to_end.get("f1"),
        }
    return metrics
