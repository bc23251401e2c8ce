"""Batching across the server's requests, so that none waits for a much larger one.

Requests go into lanes by the length of their text and by whether they have a picture. Each lane has
a thread, which runs the model on whatever is waiting there, and gives way to shorter texts.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

from ...inference.interruption import between_layers
from ...inference.requests import Request
from ..api import Extractor, Result

Entry = tuple[Request, asyncio.Future[Result]]
# The first lane takes texts of up to this many characters, and each next one eight times as many.
_SHORT, _FACTOR = 64, 8
# A batch of this size takes a CPU about a second, and a new request waits for one batch.
_CHARACTERS_AT_ONCE = 1024
# While shorter texts run, a lane pauses this many times as long as it has worked.
_PAUSE_FACTOR = 8


class Abandoned(Exception):
    """Every client of a running batch has gone."""


class BatchQueue:
    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._lanes: dict[tuple[int, bool], _Lane] = {}

    async def submit(self, request: Request) -> Result:
        """If this is cancelled, the request is dropped, or stopped where it runs."""
        size = max(0, math.ceil(math.log(max(1, _size(request)) / _SHORT, _FACTOR)))
        kind = size, any(map(self._extractor.opens, request.pictures))
        if kind not in self._lanes:
            self._lanes[kind] = _Lane(self._extractor, lambda: self._is_busy_below(size))
        return await self._lanes[kind].submit(request)

    def _is_busy_below(self, size: int) -> bool:
        return any(lane.is_busy for kind, lane in self._lanes.copy().items() if kind[0] < size)


def _size(request: Request) -> int:
    """In characters. Each pair of given entities may cost as much as a word."""
    return len(request.post.text) + len(request.post.entities) ** 2


class _Lane:
    def __init__(self, extractor: Extractor, must_give_way: Callable[[], bool]) -> None:
        self._extractor, self._must_give_way = extractor, must_give_way
        self._waiting: deque[Entry] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._worker is not None and not self._worker.done()

    def submit(self, request: Request) -> asyncio.Future[Result]:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        if not self.is_busy:
            self._worker = asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        while batch := self._next_batch():
            await self._answer(batch)

    def _next_batch(self) -> list[Entry]:
        """The smallest requests, and the oldest, so that it is never passed over for good."""
        waiting = [entry for entry in self._waiting if not entry[1].done()]
        waiting[1:] = sorted(waiting[1:], key=lambda entry: _size(entry[0]))
        fitting = next(self._extractor.chunks(waiting, lambda entry: entry[0]), [])
        totals = accumulate(_size(request) for request, _ in fitting[1:])
        batch = fitting[: 1 + sum(total <= _CHARACTERS_AT_ONCE for total in totals)]
        taken = {future for _, future in batch}
        self._waiting = deque(e for e in self._waiting if not (e[1] in taken or e[1].done()))
        return batch

    async def _answer(self, batch: list[Entry]) -> None:
        resumed = time.monotonic()

        def pause_or_stop() -> None:
            nonlocal resumed
            until = time.monotonic() + _PAUSE_FACTOR * (time.monotonic() - resumed)
            while not all(future.done() for _, future in batch):
                if time.monotonic() >= until or not self._must_give_way():
                    resumed = time.monotonic()
                    return
                time.sleep(0.02)
            raise Abandoned

        def run() -> list[Result]:
            between_layers.set(pause_or_stop)
            return self._extractor.run([request for request, _ in batch])

        try:
            results = await asyncio.get_running_loop().run_in_executor(self._thread, run)
        except Exception as error:
            # Each of its posts is tried alone, so that only the cause fails.
            for entry in (entry for entry in batch if not entry[1].done()):
                if len(batch) > 1:
                    await self._answer([entry])
                else:
                    entry[1].set_exception(error)
            return
        for (_, future), result in zip(batch, results, strict=True):
            if not future.done():
                future.set_result(result)
