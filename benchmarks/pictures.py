"""Each picture stage and the server, beside plain loops over the same models."""

import os
import shutil
import statistics
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import requests

from sidelight.app.cli.process import tune_process
from sidelight.app.project.init import init_project
from sidelight.corpus.pictures import open_picture
from sidelight.corpus.post import Entity, Post, write_posts
from sidelight.features.jobs import Job, compute_here
from sidelight.features.record import ImageInput
from sidelight.features.registry import BUILT_IN
from sidelight.features.spec import ExtractorSpec
from sidelight.stages import layout
from sidelight.stages.pipeline import STAGES
from sidelight.stages.run import run_stage

from .harness import SIDELIGHT, Folders, Row, alone
from .plain_loops import plain_input, plain_loop
from .turns import Turn, in_turns, rate

TIMED = ("captions", "regions", "grids", "vit", "embeddings", "caption_vectors")
BOXES = np.array([[0, 0, 0.5, 0.5], [0.2, 0.2, 0.9, 0.9], [0.5, 0, 1, 1]], np.float32)
_PICTURES, _SERVED = 18, 6
_CAPTION = "A man in a red shirt runs with the ball past the crowd"


def subjects(stage: str, files: list[Path], picture: Any) -> list[Job]:
    if stage == "caption_vectors":
        texts = (f"{_CAPTION} of {n}." for n in range(len(files)))
        return [Job(text, partial(str, text)) for text in texts]
    boxes = BOXES[:0] if stage == "embeddings" else BOXES
    return [Job(file.name, partial(picture, file, boxes), lambda loaded: loaded) for file in files]


def plain(turn: Turn, stage: str, weights: Path, parts: list[list[Path]], device: str) -> None:
    loop = plain_loop(stage, weights, device)
    for number, files in enumerate([parts[0][:1], *parts]):
        for job in subjects(stage, files, plain_input):
            loop(job.load())
        turn(len(files) if number else 0)


def ours(turn: Turn, spec: ExtractorSpec, parts: list[list[Path]]) -> None:
    """With decoding, and without loading the model."""
    tune_process()
    extract = spec.load()
    for number, files in enumerate([parts[0][:1], *parts]):
        jobs = subjects(
            spec.name,
            files,
            lambda file, boxes: ImageInput(open_picture(file), {"regions": {"boxes": boxes}}),
        )
        done = list(compute_here(extract, jobs, spec.on_this_machine().batch_size))
        turn(len(done) if number else 0)


def race(
    specs: Mapping[str, ExtractorSpec],
    parts: list[list[Path]],
    device: str,
    plain_parts: list[list[Path]] | None = None,
) -> dict[str, float]:
    """Seconds per picture of one stage's specs, and of its plain loop."""
    first = next(iter(specs.values()))
    contenders = {name: (ours, spec, parts) for name, spec in specs.items()}
    contenders["plain"] = (plain, first.name, first.weights, plain_parts or parts, device)
    steps = in_turns(contenders)
    return {name: 1 / rate(timed) for name, timed in steps.items()}


def spec_of(stage: str, **settings: Any) -> ExtractorSpec:
    return ExtractorSpec.resolve(stage, BUILT_IN[stage](**settings))


def _small_project(project: Path, files: list[Path], preset: str) -> float:
    """On three pictures. Gives the KiB that the cache holds per picture."""
    shutil.rmtree(project, ignore_errors=True)
    posts = [
        Post(f"Ann {file.stem}", image=file.name, entities=(Entity(0, 3, "PER"),)) for file in files
    ]
    write_posts(project / "posts.jsonl", posts)
    given = {"corpus.train": project / "posts.jsonl", "corpus.images": files[0].parent}
    init_project(project, preset=preset, files=given, overrides={"train.epochs": 1})
    os.chdir(project)
    os.environ["SIDELIGHT_CACHE"] = str(project / "cache")
    for stage in STAGES[:-1]:
        run_stage(stage)
    return (
        sum(file.stat().st_size for file in project.glob("cache/features/*/*/*"))
        / 1024
        / len(files)
    )


def _served(turn: Turn, model: Path, files: list[Path]) -> None:
    command = [*SIDELIGHT, "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line.split()[-1] for line in server.stderr if "Sidelight is at" in line)
            for number, file in enumerate(files):
                form, upload = {"text": _CAPTION}, {"image": file.read_bytes()}
                requests.post(f"{address}/extract", form, files=upload).raise_for_status()
                turn(min(1, number))
        finally:
            server.terminate()


def rows(folders: Folders) -> Iterator[Row]:
    files, totals = sorted((folders.data / "mnre/images").iterdir())[-_PICTURES:], Counter()
    for stage in TIMED:
        parts = [files[n::3] for n in range(3)] if stage in ("regions", "grids", "vit") else [files]
        seconds = race({"default": spec_of(stage)}, parts, "cpu")
        totals.update(seconds)
        yield Row(
            f"`{stage}`, per picture", seconds["default"], "s", "a plain loop", seconds["plain"]
        )
    yield Row("all stages", totals["default"], "s", "the plain loops", totals["plain"])
    for preset in ("both", "fast"):
        project = folders.work / "pictures"
        size = alone(_small_project, project, files[:3], preset)
        yield Row(f"features per picture, `{preset}`", size, "KiB")
        (steps,) = in_turns({preset: (_served, project / layout.MODEL, files[-_SERVED:])}).values()
        median = statistics.median(seconds for _, seconds in steps)
        yield Row(f"one post with a new picture through `serve`, `{preset}`", median, "s")
