"""What an extractor is to read, and running it in this process with decoders that work ahead."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

from .record import Extract, Record

# A stop loses the batch under way, so a slow model gets smaller ones.
SECONDS_PER_BATCH = 30


@dataclass(frozen=True, slots=True)
class Job:
    """`content` identifies what the extractor is given. `read` gives that in a compact form."""

    content: str
    read: Callable[[], Any]
    decode: Callable[[Any], Any] = str

    def load(self) -> Any:
        return self.decode(self.read())


def compute_here(extract: Extract, jobs: Sequence[Job], most: int) -> Iterator[tuple[Job, Record]]:
    """`most` is the largest batch."""
    loaded, size = _loaded_ahead(jobs, most), max(1, most // 8)
    while batch := list(islice(loaded, size)):
        start = time.monotonic()
        records = extract([subject for _, subject in batch])
        fitting = len(batch) * SECONDS_PER_BATCH / max(time.monotonic() - start, 1e-3)
        size = max(1, min(most, int(fitting)))
        yield from zip((job for job, _ in batch), records, strict=True)


def _loaded_ahead(jobs: Sequence[Job], ahead: int) -> Iterator[tuple[Job, Any]]:
    with ThreadPoolExecutor(min(ahead, os.cpu_count() or 1)) as pool:
        started = (pool.submit(job.load) for job in jobs)
        waiting = deque(islice(started, ahead))
        for job in jobs:
            waiting.extend(islice(started, 1))
            yield job, waiting.popleft().result()
