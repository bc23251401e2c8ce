"""A project on real posts, with random features of the real sizes in place of each picture's."""

import contextlib
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sidelight.app.project.init import init_project
from sidelight.corpus.hashing import digest
from sidelight.corpus.picture_manifest import PictureManifest
from sidelight.features.record import Record, text_record
from sidelight.features.registry import BUILT_IN
from sidelight.features.store import write_store
from sidelight.stages import layout
from sidelight.stages.inputs import header_of, upstream_stores
from sidelight.stages.needs import needed_stages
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
        case "embeddings":
            return {"vector": normal(1, 768)}
        case "caption_vectors":
            return {"vectors": normal(3 if key in map(digest, CROPS) else 20, 768)}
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
        names = PictureManifest.load(layout.PICTURES).names
        manifest = PictureManifest({digest(key): spellings for key, spellings in names.items()})
        manifest.save(layout.PICTURES)
        params, pictures = load_params(layout.PARAMS), manifest.with_pixels
        for name in BUILT_IN:
            keys = pictures if name in needed_stages(params) and name != "thumbnails" else []
            if keys and name == "caption_vectors":
                keys = [digest(text) for text in (*pictures, *CROPS)]
            header = header_of(name, params, upstream_stores(params.feature(name), params))
            write_store(layout.features(name), header, keys, partial(random_record, name))
        run_stage("words")
        run_stage("bank")
    return folder
