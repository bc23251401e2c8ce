"""Several systems over several seeds, beside the first of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mean, stdev
from typing import Any

import numpy as np

from .scores import Counts, f1_of, resampled_f1

_RESAMPLES = 4000


@dataclass(frozen=True)
class Run:
    """`posts` identifies the test posts, and `counts` has theirs by task."""

    metrics: dict[str, Any]
    posts: str
    counts: dict[str, Counts]
    seconds: float | None = None


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """One system on one task. `scores` has each seed's, and all are in percent."""

    title: str
    task: str
    scores: dict[str, list[float]]
    difference: Difference | None
    minutes: float | None


def difference(one: Sequence[Counts], other: Sequence[Counts]) -> Difference:
    """Of the mean F1 over seeds, with its 95% interval.

    Posts are drawn with replacement, the same for both. A bootstrap over a few seeds would be too
    narrow, so each side's mean gets the error of Student's t.
    """
    f1 = resampled_f1(np.hstack([*one, *other]), _RESAMPLES, 0)
    draws = f1[:, : len(one)].mean(axis=1) - f1[:, len(one) :].mean(axis=1)
    random, sides = np.random.default_rng(0), [list(map(f1_of, s)) for s in (one, other)]
    for side in (side for side in sides if len(side) > 1):
        draws += stdev(side) / len(side) ** 0.5 * random.standard_t(len(side) - 1, len(draws))
    low, high = np.quantile(100 * draws, [0.025, 0.975]).clip(-100, 100)
    return Difference(100 * (mean(sides[0]) - mean(sides[1])), float(low), float(high))


def compare(systems: Mapping[str, Sequence[Run]]) -> list[Comparison]:
    """A system with other test posts than the first has no difference from it."""
    everything = [run for runs in systems.values() for run in runs]
    columns = {"dev F1": ("dev", "f1"), "P": ("test", "precision"), "R": ("test", "recall")}
    columns |= {"F1": ("test", "f1")}
    tests = [scores for run in everything for scores in run.metrics["test"].values()]
    if any(scores.get("posts_with_picture") for scores in tests):
        columns["F1 shuffled"] = ("test", "f1_shuffled")
    columns["accuracy"] = ("test", "accuracy")
    columns["F1 direction given"] = ("test", "f1_direction_given")
    first, rows = next(iter(systems.values())), []
    for task in dict.fromkeys(task for run in everything for task in run.counts):
        for title, runs in systems.items():
            if task not in runs[0].counts:
                continue
            scores = {
                name: [100 * run.metrics[split][task][key] for run in runs]
                for name, (split, key) in columns.items()
                if key in runs[0].metrics[split][task]
            }
            gain = None
            if runs is not first and runs[0].posts == first[0].posts and task in first[0].counts:
                gain = difference(*([run.counts[task] for run in side] for side in (runs, first)))
            minutes = [run.seconds / 60 for run in runs if run.seconds]
            rows.append(Comparison(title, task, scores, gain, mean(minutes) if minutes else None))
    return rows
