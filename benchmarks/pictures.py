"""Each picture stage and the server, beside plain loops over the same models."""

import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import requests

from sidelight.app.process import tune_process
from sidelight.app.project import init_project
from sidelight.corpus.pictures import open_picture
from sidelight.corpus.post import Entity, Post, write_posts
from sidelight.features.extractors import EXTRACTORS, Recipe
from sidelight.features.jobs import Job, compute_here
from sidelight.features.record import View
from sidelight.stages import layout
from sidelight.stages.run import STAGES, run_stage

from .harness import SIDELIGHT, Places, Row, alone, seconds_each
from .plain_loops import plain_loop, plain_view

TIMED = ("captions", "regions", "grids", "vit", "caption_vectors")
BOXES = np.array([[0, 0, 0.5, 0.5], [0.2, 0.2, 0.9, 0.9], [0.5, 0, 1, 1]], np.float32)
_PICTURES, _SERVED = 18, 9


def subjects(stage: str, files: list[Path], view: Any) -> list[Job]:
    if stage == "caption_vectors":
        texts = (
            f"A man in a red shirt runs with the ball past {n} people." for n in range(len(files))
        )
        return [Job(text, partial(str, text)) for text in texts]
    return [Job(file.name, partial(view, file, BOXES), lambda own: own) for file in files]


def plain_seconds(stage: str, weights: Path, files: list[Path], device: str = "cpu") -> list[float]:
    loop, jobs = plain_loop(stage, weights, device), subjects(stage, files, plain_view)
    return seconds_each(lambda job: loop(job.load()), [jobs[0], *jobs])[1:]


def our_seconds(recipe: Recipe, files: list[Path]) -> float:
    """Per picture, with decoding and without loading the model."""
    tune_process()
    extract = recipe.load()
    jobs = subjects(recipe.stage, files, lambda file, boxes: View(open_picture(file), boxes))
    run = partial(compute_here, extract, most=recipe.batch_size)
    return seconds_each(lambda own: list(run(own)), [jobs[:1], jobs])[1] / len(jobs)


def _small_project(project: Path, files: list[Path]) -> float:
    """`both` on three pictures. Gives the KiB that the cache holds per picture."""
    shutil.rmtree(project, ignore_errors=True)
    posts = [
        Post(f"Ann {file.stem}", image=file.name, entities=(Entity(0, 3, "PER"),)) for file in files
    ]
    write_posts(project / "posts.jsonl", posts)
    given = {"corpus.train": project / "posts.jsonl", "corpus.images": files[0].parent}
    init_project(project, files=given, overrides={"train.epochs": 1})
    os.chdir(project)
    os.environ["SIDELIGHT_CACHE"] = str(project / "cache")
    for stage in STAGES[:-1]:
        run_stage(stage)
    return (
        sum(file.stat().st_size for file in project.glob("cache/features/*/*/*"))
        / 1024
        / len(files)
    )


def _served(model: Path, files: list[Path]) -> list[float]:
    command = [*SIDELIGHT, "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            lines = server.stderr or []
            address = next(line.split()[-1] for line in lines if line.startswith("Sidelight is at"))

            def ask(file: Path) -> None:
                form = {"text": "Jordan signs for Leeds after a long summer of talks"}
                requests.post(
                    f"{address}/extract", form, files={"image": file.read_bytes()}
                ).raise_for_status()

            return seconds_each(ask, files)
        finally:
            server.terminate()


def rows(places: Places) -> Iterator[Row]:
    files = sorted((places.data / "mnre/images").iterdir())[-_PICTURES:]
    plain, ours, fastest = {}, {}, {}
    for stage in TIMED:
        settings: Any = EXTRACTORS[stage].settings
        recipe = Recipe.resolve(stage, settings())
        plain[stage] = alone(plain_seconds, stage, recipe.weights, files)
        ours[stage] = fastest[stage] = alone(our_seconds, recipe, files)
        theirs = statistics.mean(plain[stage])
        yield Row(f"`{stage}`, per picture", ours[stage], "s", "a plain loop", theirs)
        if stage in ("captions", "regions"):
            fastest[stage] = alone(
                our_seconds, Recipe.resolve(stage, settings(precision="int8")), files
            )
            yield Row("the same at `precision: int8`", fastest[stage], "s", "a plain loop", theirs)
    each = [sum(own) for own in zip(*plain.values(), strict=True)]
    for name, seconds in (("all five stages", ours), ("the same, all at `int8`", fastest)):
        yield Row(name, sum(seconds.values()), "s", "the plain loops", statistics.mean(each))
    project = places.work / "pictures"
    yield Row("features per picture", alone(_small_project, project, files[:3]), "KiB")
    served = statistics.median(_served(project / layout.MODEL, files[-_SERVED:]))
    work = "one post with a new picture through `serve`, median"
    yield Row(work, served, "s", "the plain loops", statistics.median(each[-_SERVED:]))
