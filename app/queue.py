"""Batching across the server's requests: one thread runs the model on whatever is waiting."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from .extractor import Extractor, Result
from .requests import Request


class BatchQueue:
    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._waiting: deque[tuple[Request, asyncio.Future[Result]]] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, request: Request) -> Result:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            size = len(next(self._extractor.chunks(self._waiting, lambda entry: entry[0])))
            batch = [self._waiting.popleft() for _ in range(size)]
            # If a batch fails, each of its posts is tried alone, so that only the cause fails.
            attempts = [batch]
            while attempts:
                entries = attempts.pop()
                requests = [request for request, _ in entries]
                try:
                    results = await loop.run_in_executor(
                        self._thread, self._extractor.run, requests
                    )
                except Exception as error:
                    if len(entries) > 1:
                        attempts.extend([entry] for entry in entries)
                    elif not entries[0][1].done():
                        entries[0][1].set_exception(error)
                    continue
                for (_, future), result in zip(entries, results, strict=True):
                    if not future.done():
                        future.set_result(result)
