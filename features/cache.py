"""The cache that a user's projects share: one small file per picture and extractor.

It makes extraction resumable, and lets a grown corpus compute only its new pictures.
"""

import logging
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..corpus.files import cache_folder, digest, replacing
from .extractors import Recipe
from .jobs import Job, compute_here
from .record import Record

log = logging.getLogger(__name__)


def cached_records(recipe: Recipe, jobs: Sequence[Job]) -> Iterator[Record]:
    """Compute what the cache lacks, then give each job's record. A full cache loads no model."""
    folder = cache_folder() / "features" / f"{recipe.stage}-{digest(recipe.identity)[:20]}"
    extractor = cache(recipe.load)

    def path(job: Job) -> Path:
        return folder / job.content[:2] / f"{job.content}.npz"

    missing = [job for job in jobs if not path(job).exists()]
    log.info("%s: %d cached, %d to compute", recipe.stage, len(jobs) - len(missing), len(missing))
    if missing:
        if cluster := os.environ.get("SIDELIGHT_RAY"):
            from .cluster import compute_on_ray

            computed = compute_on_ray(recipe, missing, cluster)
        else:
            computed = compute_here(extractor(), missing, recipe.batch_size)
        for job, record in tqdm(computed, recipe.stage, len(missing), mininterval=1):
            _write(path(job), record)
    return (_read(path(job)) or _write(path(job), extractor()([job.load()])[0]) for job in jobs)


def _write(path: Path, record: Record) -> Record:
    # The cache may be cleared meanwhile, and then the record is computed again when it is read.
    with (
        suppress(FileNotFoundError, FileExistsError),
        replacing(path) as scratch,
        scratch.open("wb") as file,
    ):
        np.savez(file, allow_pickle=False, **record)
    return record


def _read(path: Path) -> Record | None:
    """None if the entry was cleared meanwhile, or fails its checksum."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
