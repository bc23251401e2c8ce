"""The cache that a user's projects share: one small file per picture and extractor.

It makes extraction resumable, and lets a grown corpus compute only its new pictures.
"""

import logging
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..corpus.files import cache_folder, digest, replacing
from .extractors import Recipe
from .record import Record

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """`content` identifies all that `load` returns, which is what the extractor is given."""

    content: str
    load: Callable[[], Any]


def cached_records(recipe: Recipe, jobs: Sequence[Job]) -> Iterator[Record]:
    """Compute what the cache lacks, then yield each job's record. A full cache loads no model."""
    folder = cache_folder() / "features" / f"{recipe.stage}-{digest(recipe.identity)[:20]}"
    extractor = cache(recipe.load)

    def path(job: Job) -> Path:
        return folder / job.content[:2] / f"{job.content}.npz"

    def compute(batch: Sequence[Job]) -> list[Record]:
        records = extractor()([job.load() for job in batch])
        for job, record in zip(batch, records, strict=True):
            with replacing(path(job)) as scratch, scratch.open("wb") as file:
                np.savez(file, allow_pickle=False, **record)
        return records

    missing = [job for job in jobs if not path(job).exists()]
    log.info("%s: %d cached, %d to compute", recipe.stage, len(jobs) - len(missing), len(missing))
    with tqdm(desc=recipe.stage, total=len(missing), disable=not missing, mininterval=1) as bar:
        for start in range(0, len(missing), recipe.batch_size):
            bar.update(len(compute(missing[start : start + recipe.batch_size])))
    for job in jobs:
        yield _read(path(job)) or compute([job])[0]


def _read(path: Path) -> Record | None:
    """None if the entry was cleared meanwhile, or fails its checksum."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
