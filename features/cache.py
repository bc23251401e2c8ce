"""The cache that a user's projects share: one small file per picture and extractor.

It makes extraction resumable, and lets a grown corpus compute only its new pictures.
"""

import logging
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..corpus.files import cache_folder, digest, replacing
from .extractors import Recipe
from .jobs import Job, compute_here
from .record import Record

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workers:
    """Where jobs are computed. Their `recipe` has the precision that their hardware uses."""

    recipe: Recipe
    compute: Callable[[Sequence[Job]], Iterator[tuple[Job, Record]]]


@contextmanager
def open_workers(recipe: Recipe) -> Iterator[Workers]:
    if cluster := os.environ.get("SIDELIGHT_RAY"):
        from .cluster import connected

        with connected(cluster, recipe) as (recipe, compute):
            yield Workers(recipe, compute)
    else:
        load = cache(recipe.load)
        yield Workers(
            recipe.on_this_machine(), lambda jobs: compute_here(load(), jobs, recipe.batch_size)
        )


def cached_records(workers: Workers, jobs: Sequence[Job]) -> Iterator[Record]:
    """Compute what the cache lacks, then give each job's record. A full cache loads no model."""
    recipe = workers.recipe
    folder = cache_folder() / "features" / f"{recipe.stage}-{digest(recipe.identity)[:20]}"

    def path(job: Job) -> Path:
        return folder / job.content[:2] / f"{job.content}.npz"

    def again(job: Job) -> Record:
        ((_, record),) = workers.compute([job])
        return _write(path(job), record)

    missing = [job for job in jobs if not path(job).exists()]
    log.info("%s: %d cached, %d to compute", recipe.stage, len(jobs) - len(missing), len(missing))
    if missing:
        for job, record in tqdm(
            workers.compute(missing), recipe.stage, len(missing), mininterval=1
        ):
            _write(path(job), record)
    return (_read(path(job)) or again(job) for job in jobs)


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
