"""An ensemble of seeds: it finds what more than half of them find."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

from .comparison import Run
from .scores import Items, f1_counts, score

# Of one run, by split and task: each post's gold items, and its predicted ones.
Answers = Mapping[str, Mapping[str, tuple[list[Items], list[Items]]]]


def majority(seeds: Sequence[Sequence[Items]]) -> list[Items]:
    """No two of its entities overlap, since some seed would have to have found both."""
    votes = (Counter(chain(*found)) for found in zip(*seeds, strict=True))
    return [{item for item, count in post.items() if 2 * count > len(seeds)} for post in votes]


def ensemble(runs: Sequence[Run], answers: Sequence[Answers]) -> Run:
    voted = {
        split: {
            task: (gold, majority([seed[split][task][1] for seed in answers]))
            for task, (gold, _) in tasks.items()
        }
        for split, tasks in answers[0].items()
    }
    metrics = {
        split: {task: score(*items) for task, items in tasks.items()}
        for split, tasks in voted.items()
    }
    counts = {task: f1_counts(*items) for task, items in voted["test"].items()}
    seconds = [run.seconds for run in runs if run.seconds]
    return Run(metrics, runs[0].posts, counts, sum(seconds) if len(seconds) == len(runs) else None)
