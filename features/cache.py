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

from ..corpus.atomic import replacing
from ..corpus.cache_folder import cache_folder
from .jobs import Job, compute_here
from .record import Record
from .spec import ExtractorSpec

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workers:
    """Where jobs are computed. Their `spec` has the precision that their hardware uses."""

    spec: ExtractorSpec
    compute: Callable[[Sequence[Job]], Iterator[tuple[Job, Record]]]


@contextmanager
def open_workers(spec: ExtractorSpec) -> Iterator[Workers]:
    if cluster := os.environ.get("SIDELIGHT_RAY"):
        from .cluster import connected

        with connected(cluster, spec) as (spec, compute):
            yield Workers(spec, compute)
    else:
        load, here = cache(spec.load), spec.on_this_machine()
        yield Workers(here, lambda jobs: compute_here(load(), jobs, here.batch_size))


def cached_records(workers: Workers, jobs: Sequence[Job]) -> Callable[[Job], Record]:
    """Compute what the cache lacks, and give its reader. A full cache loads no model."""
    spec = workers.spec
    folder = cache_folder() / "features" / spec.cache_key

    def path(job: Job) -> Path:
        return folder / job.content[:2] / f"{job.content}.npz"

    def again(job: Job) -> Record:
        ((_, record),) = workers.compute([job])
        return _write(path(job), record)

    missing = [job for job in jobs if not path(job).exists()]
    log.info("%s: %d cached, %d to compute", spec.name, len(jobs) - len(missing), len(missing))
    if missing:
        for job, record in tqdm(workers.compute(missing), spec.name, len(missing), mininterval=1):
            _write(path(job), record)
    return lambda job: _read(path(job)) or again(job)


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
