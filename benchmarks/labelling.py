"""The labelling loop on Twitter-2015, whose gold labels stand in for the labeller.

`python -m benchmarks.labelling DATA WORK`. Posts come from its training split, and each project
carves its dev split from them, as a user's does. Scores are on the corpus's own dev split.
"""

import argparse
import contextlib
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sidelight import load
from sidelight.app.cli.process import tune_process
from sidelight.app.picking import pick_tasks, unlabelled_pool
from sidelight.app.project.init import init_project
from sidelight.corpus.post import Post, write_posts
from sidelight.corpus.readers import read_posts
from sidelight.evaluation.scores import Items, entity_items, score
from sidelight.evaluation.tables import over_seeds
from sidelight.inference.requests import RequestMaker
from sidelight.stages import layout
from sidelight.stages.pipeline import STAGES
from sidelight.stages.run import run_stage

_TAGGER, _ITS_ENCODER = "dslim/bert-base-NER", "google-bert/bert-base-cased"
_OLD, _NEW = ("PER", "LOC", "ORG"), ("OTHER",)
_SMALL = {"model.encoder": "sentence-transformers/all-MiniLM-L6-v2", "train.adversarial": 0}
_BASE = {"train.frozen_layers": 9, "train.adversarial": 0, "train.epochs": 8}


@dataclass
class Loop:
    data: Path
    work: Path

    @cached_property
    def pool(self) -> list[Post]:
        return unlabelled_pool(read_posts(self.data / "train.txt"), [])

    def drawn(self, seed: int) -> list[Post]:
        return random.Random(seed).sample(self.pool, len(self.pool))

    def picked(self, count: int) -> list[Post]:
        if not (saved := self.work / f"picked-{count}.json").exists():
            requests = [RequestMaker()(post.text) for post in self.pool]
            tasks = pick_tasks(load(_TAGGER), requests, count, _OLD, pictures=False)
            saved.write_text(json.dumps([task["data"]["text"] for task in tasks]))
        by_text = {post.text: post for post in self.pool}
        return [by_text[text] for text in json.loads(saved.read_text())]

    def run(self, name: str, files: Sequence[list[Post]], settings: dict[str, Any]) -> list[Post]:
        """The predictions of a project on these files, which is trained unless it was before."""
        project = self.work / name
        if not project.exists():
            paths = [self.work / f"{name}.{number}.jsonl" for number in range(len(files))]
            for path, posts in zip(paths, files, strict=True):
                write_posts(path, posts)
            splits = {"corpus.train": paths, "corpus.test": self.data / "valid.txt"}
            init_project(project, files=splits, overrides=settings)
        with contextlib.chdir(project):
            for stage in () if layout.METRICS.exists() else STAGES:
                run_stage(stage)
            return read_posts(layout.PREDICTIONS / "test.jsonl")

    def f1(self, found: list[Post], types: Sequence[str]) -> float:
        gold = read_posts(self.data / "valid.txt")

        def items(posts: list[Post]) -> list[Items]:
            return [{i for i in some if i[0] in types} for some in entity_items(posts, gold)]

        return 100 * score(items(gold), items(found))["f1"]


Runs = Iterator[tuple[str, list[list[Post]], dict[str, Any]]]


def picking(loop: Loop, seed: int) -> Runs:
    yield "300 at random", [loop.drawn(seed)[:300]], _SMALL
    yield "450 at random", [loop.drawn(seed)[:450]], _SMALL
    yield "300 picked", [loop.picked(300)], _SMALL


def new_type(loop: Loop, seed: int) -> Runs:
    posts = loop.drawn(seed)
    first = [post.with_entities(lambda entity: entity.label in _OLD) for post in posts[:300]]
    yield "300 without OTHER", [first], _SMALL
    yield "100 with OTHER", [posts[300:400]], _SMALL
    yield "both files", [first, posts[300:400]], _SMALL


def starting(loop: Loop, seed: int) -> Runs:
    posts = loop.drawn(seed)[:300]
    yield "from the tagger", [posts], _BASE | {"train.start_from": _TAGGER}
    yield "from its encoder", [posts], _BASE | {"model.encoder": _ITS_ENCODER}


def main() -> None:
    parts = {part.__name__: part for part in (picking, new_type, starting)}
    parser = argparse.ArgumentParser("python -m benchmarks.labelling", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the corpora")
    parser.add_argument("work", type=Path, help="where the projects go")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    tune_process()
    options.work.mkdir(parents=True, exist_ok=True)
    loop = Loop(options.data.resolve() / "twitter2015", options.work.resolve())
    for part in options.parts:
        found: dict[str, list[list[Post]]] = {}
        for seed in range(options.seeds):
            for name, files, settings in parts[part](loop, seed):
                folder, seeded = f"{name} {seed}".replace(" ", "-"), {"train.seed": seed}
                found.setdefault(name, []).append(loop.run(folder, files, settings | seeded))
        for name, runs in found.items():
            columns = {"all": _OLD + _NEW, ", ".join(_OLD): _OLD, "OTHER": _NEW}
            scores = (
                f"{title} {over_seeds([loop.f1(run, types) for run in runs], 1)}"
                for title, types in columns.items()
            )
            print(f"{name}: {'; '.join(scores)}", flush=True)


if __name__ == "__main__":
    main()
