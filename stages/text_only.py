"""Each post's counts for F1: this run's, and those of the project's text-only runs, which a run
with pictures is set against.
"""

import json
from dataclasses import asdict, dataclass

import numpy as np

from ..corpus.atomic import write_text
from ..corpus.hashing import digest, hash_file
from ..corpus.settings import SPLITS
from ..corpus.versions import read_versioned
from ..evaluation.scores import Counts
from . import layout
from .params import Params

VERSION = 1
# By split, and then by task.
SplitCounts = dict[str, dict[str, Counts]]
_MODEL_KEYS = {"encoder", "task", "relation_head", "relation_reach", "window", "dropout"}


@dataclass(frozen=True)
class RunCounts:
    """`run` hashes the posts, and the settings that have nothing to do with pictures or the seed.
    `test` hashes the test posts alone.
    """

    run: str
    test: str
    seed: int
    is_text_only: bool
    counts: SplitCounts

    @classmethod
    def of(cls, params: Params, counts: SplitCounts) -> "RunCounts":
        train = params.train.model_dump(
            exclude={"device", "cuda_graphs", "picture_dropout", "seed"}
        )
        posts = [hash_file(layout.posts(split)) for split in SPLITS]
        run = digest([posts, params.model.model_dump(include=_MODEL_KEYS), train])
        is_text_only = not (params.model.needs or params.model.plugin_module)
        return cls(run, posts[-1], params.train.seed, is_text_only, counts)

    def save(self) -> None:
        write_text(layout.COUNTS, json.dumps({"version": VERSION, "run": asdict(self)}) + "\n")


def keep_text_only(run: RunCounts) -> None:
    """Beside its other seeds, and in place of any other text-only runs."""
    seeds = (_seeds_like(run) | {str(run.seed): run.counts}) if run.is_text_only else {}
    if seeds or not layout.TEXT_ONLY.exists():  # DVC needs each output to exist.
        stored = {"version": VERSION, "run": run.run, "seeds": seeds}
        write_text(layout.TEXT_ONLY, json.dumps(stored, sort_keys=True) + "\n")


def text_only_counts(run: RunCounts) -> SplitCounts:
    """Of the text-only runs that are like this one, summed over their seeds."""
    if run.is_text_only or not (seeds := list(_seeds_like(run).values())):
        return {}
    return {
        split: {task: np.sum([s[split][task] for s in seeds], axis=0).tolist() for task in tasks}
        for split, tasks in seeds[0].items()
    }


def _seeds_like(run: RunCounts) -> dict[str, SplitCounts]:
    if not layout.TEXT_ONLY.exists():
        return {}
    stored = read_versioned(layout.TEXT_ONLY, VERSION, "Delete it.")
    return stored["seeds"] if stored["run"] == run.run else {}
