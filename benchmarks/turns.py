"""Contenders in processes of their own that take turns, step by step.

A shared machine's speed drifts by a tenth within minutes. In turns, all meet the same drift.
"""

import multiprocessing
import time
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import Any

# A contender calls it when it is ready, with 0, and after each step, with the items that it did.
Turn = Callable[[int], None]
Step = tuple[int, float]


def _contend(pipe: Connection, contender: Callable[..., None], arguments: list[Any]) -> None:
    start = 0.0

    def turn(items: int) -> None:
        nonlocal start
        pipe.send((items, time.perf_counter() - start))
        pipe.recv()
        start = time.perf_counter()

    contender(turn, *arguments)
    pipe.send(None)


def in_turns(contenders: Mapping[str, tuple[Any, ...]]) -> dict[str, list[Step]]:
    """Each is a function and its further arguments. Gives each step's items and seconds."""
    context, running = multiprocessing.get_context("spawn"), {}
    steps: dict[str, list[Step]] = {name: [] for name in contenders}
    for name, (contender, *arguments) in contenders.items():
        ours, theirs = context.Pipe()
        process = context.Process(target=_contend, args=(theirs, contender, arguments), daemon=True)
        process.start()
        theirs.close()
        ours.recv()
        running[name] = process, ours
    while running:
        for name, (process, pipe) in list(running.items()):
            pipe.send(None)
            if (step := pipe.recv()) is None:
                process.join()
                del running[name]
            else:
                steps[name].append(step)
    return steps


def rate(steps: list[Step]) -> float:
    return sum(items for items, _ in steps) / sum(seconds for _, seconds in steps)
