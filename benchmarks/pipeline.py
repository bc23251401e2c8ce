"""`dvc repro` with nothing to do. Tiny models serve, since DVC reads no unchanged file."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sidelight.app.project.init import init_project
from sidelight.corpus.post import Entity, Post, write_posts

from .harness import Folders, Row, alone, repro_cost


def _tiny_models(folder: Path) -> dict[str, Any]:
    from tests.tiny import write_models

    shutil.rmtree(folder, ignore_errors=True)
    return write_models(folder, vit_layers=2)


def tiny_models(folders: Folders) -> dict[str, Any]:
    plain = {f"{stage}.precision": "float32" for stage in ("grids", "vit")}
    return alone(_tiny_models, folders.work / "tiny") | plain | {"train.epochs": 1}


def tiny_project(folders: Folders, count: int, models: dict[str, Any]) -> Path:
    """`both`, on that many posts with a picture of their own each."""
    project, pictures = folders.work / "many", folders.work / "noise"
    shutil.rmtree(project, ignore_errors=True)
    pictures.mkdir(exist_ok=True)
    for n in range(count):
        if not (pictures / f"{n}.jpg").exists():
            pixels = np.random.default_rng(n).integers(0, 256, (48, 64, 3), np.uint8)
            Image.fromarray(pixels).save(pictures / f"{n}.jpg")
    entities = (Entity(0, 3, "PER"),)
    posts = (
        Post(f"Ann says hello to {n}", image=f"{n}.jpg", entities=entities) for n in range(count)
    )
    write_posts(project / "posts.jsonl", posts)
    files = {"corpus.train": project / "posts.jsonl", "corpus.images": pictures}
    init_project(project, preset="both", files=files, overrides=models)
    return project


def rows(folders: Folders) -> Iterator[Row]:
    project = tiny_project(folders, 10_000, tiny_models(folders))
    costs = [repro_cost(folders, project) for _ in range(4)]
    idle = statistics.median(cost.seconds for cost in costs[1:])
    yield Row("`dvc repro` with nothing to do, 10,000 pictures", idle, "s")
