"""Whole runs of `text` at its defaults, beside the time of transformers' Trainer's steps."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from sidelight.app.project.init import init_project
from sidelight.corpus.readers import read_posts
from sidelight.stages import layout

from . import peers
from .harness import ENCODER, Cost, Folders, Row, repro_cost
from .turns import in_turns, rate

_STEPS = 24


def _run(folders: Folders, corpus: str) -> Cost:
    project = folders.work / corpus
    shutil.rmtree(project, ignore_errors=True)
    init_project(project, preset="text", files=folders.corpus(corpus), overrides={})
    return repro_cost(folders, project)


def trained(folders: Folders, corpus: str) -> Path:
    """The model of the last run, or of a new one if there is none."""
    if not (folders.work / corpus / layout.METRICS).exists():
        _run(folders, corpus)
    return folders.work / corpus / layout.MODEL


def rows(folders: Folders) -> Iterator[Row]:
    for corpus in ("twitter2017", "twitter2015"):
        cost, train = _run(folders, corpus), folders.corpus(corpus)["corpus.train"]
        (steps,) = in_turns({"": (peers.trainer, ENCODER, train, _STEPS)}).values()
        theirs = peers.EPOCHS * len(read_posts(train)) / rate(steps) / 60
        work = f"`text`, {corpus}, from `dvc repro` to metrics, in {cost.mebibytes:.0f} MiB"
        yield Row(work, cost.seconds / 60, "min", "`Trainer`'s steps alone, from a sample", theirs)
        metrics = json.loads((folders.work / corpus / layout.METRICS).read_bytes())
        for split in ("dev", "test"):
            yield Row(f"its {split} split", 100 * metrics[split]["entities"]["f1"], "F1")
