"""The picture control: the model with the right pictures, with shuffled ones, and with none."""

import random
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from ..corpus.picture_manifest import PictureKeys
from ..corpus.post import Post
from ..inference.predictor import Prediction, Predictor
from ..models.frozen import reusing_states
from .reliability import calibration_error, scored_by_task
from .scores import (
    Counts,
    Items,
    direction_given,
    entity_items,
    f1_counts,
    f1_interval,
    f1_of,
    gain_interval,
    relation_items,
    score,
    weakest_label,
)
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
    if not any(keys):
        right = predictor(posts, keys)
        return PictureControl(posts, keys, right, right, right)
    network = predictor.network
    # Without a context, each condition has the same tokens.
    reuse = reusing_states(network.encoder, network.layers_below_prefix)
    with nullcontext() if network.settings.context else reuse:
        conditions = (keys, shuffle_pictures(keys, seed), [()] * len(posts))
        predictions = [predictor(posts, condition) for condition in conditions]
    return PictureControl(posts, keys, *predictions)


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


def counts_by_task(gold: Sequence[Post], predictions: Sequence[Prediction]) -> dict[str, Counts]:
    return {task: f1_counts(*items) for task, items in items_by_task(gold, predictions).items()}


def control_metrics(
    control: PictureControl, settings: EvaluateSettings, text_only: Mapping[str, Counts]
) -> dict[str, dict[str, Any]]:
    """`text_only` has the counts of a model that was trained without pictures, or is empty."""
    baselines = {
        "shuffled": counts_by_task(control.posts, control.shuffled),
        "no_picture": counts_by_task(control.posts, control.no_picture),
        "text_only": text_only,
    }
    scored, metrics = scored_by_task(control.posts, control.right), {}
    for task, items in items_by_task(control.posts, control.right).items():
        metrics[task] = figures = score(*items)
        for name, counts in baselines.items():
            if task in counts:
                gain = "gain" if name == "shuffled" else f"gain_{name}"
                figures[f"f1_{name}"] = f1_of(counts[task])
                figures[f"{gain}_low"], figures[f"{gain}_high"] = gain_interval(
                    f1_counts(*items), counts[task], settings.resamples, settings.seed
                )
        low, high = f1_interval(f1_counts(*items), settings.resamples, settings.seed)
        figures |= {
            "f1_low": low,
            "f1_high": high,
            "weakest_label": weakest_label(figures["by_label"]),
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
