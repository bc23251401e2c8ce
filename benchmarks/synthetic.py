"""A project on real posts, with random features of the real sizes in place of each picture's."""

import contextlib
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sidelight.app.project import init_project
from sidelight.corpus.catalogue import Catalogue
from sidelight.corpus.files import digest
from sidelight.features.extractors import Recipe
from sidelight.features.record import Record, text_record
from sidelight.features.store import write_store
from sidelight.features.visuals import STAGES, caption_key
from sidelight.stages import layout
from sidelight.stages.params import load_params
from sidelight.stages.run import run_stage

CROPS = ["person", "tie", "car"]


def random_record(stage: str, key: str) -> Record:
    draw = np.random.default_rng(int(key[:12], 16))

    def normal(*shape: int) -> np.ndarray:
        return draw.standard_normal(shape, np.float32).astype(np.float16)

    match stage:
        case "regions":
            return {"features": normal(3, 256)}
        case "grids":
            ranges = np.repeat(np.array([[-1], [1 / 128]], np.float32), 64, axis=1)
            grid = draw.integers(0, 256, (64 * 64, 64), np.uint8)
            return {"scene": normal(1, 2048), "grid": grid, "low_and_step": ranges}
        case "vit":
            return {"layers": normal(4, 12, 768)}
        case "caption_vectors":
            return {"vectors": normal(3 if key in map(caption_key, CROPS) else 20, 768)}
        case _:
            return text_record([key] if stage == "captions" else CROPS)


def synthetic_project(
    folder: Path, preset: str, files: Mapping[str, Path], changes: Mapping[str, Any]
) -> Path:
    """Ready for its `train` stage."""
    shutil.rmtree(folder, ignore_errors=True)
    init_project(folder, preset=preset, files=files, overrides=changes)
    with contextlib.chdir(folder):
        run_stage("sources")
        run_stage("prepare")
        names = Catalogue.load(layout.PICTURES).names
        catalogue = Catalogue({digest(key): own for key, own in names.items()})
        catalogue.save(layout.PICTURES)
        params, pictures = load_params(layout.PARAMS), catalogue.with_pixels
        for stage in STAGES:
            keys = pictures if params.is_on(stage) else []
            if keys and stage == "caption_vectors":
                keys = [caption_key(text) for text in (*pictures, *CROPS)]
            origin = Recipe(stage, getattr(params, stage), None, None).origin
            write_store(
                layout.features(stage), origin, keys, (random_record(stage, k) for k in keys)
            )
        run_stage("words")
        run_stage("bank")
    return folder
