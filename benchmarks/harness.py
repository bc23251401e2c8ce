"""What the benchmarks share: the corpora, a process per contender, and the table's rows."""

import multiprocessing
import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ENCODER = "FacebookAI/roberta-base"
SIDELIGHT = [
    sys.executable,
    "-P",
    "-c",
    "from sidelight.app.cli import console_script as run; run()",
]
_FILES = {
    "mnre": ("mnre_train.txt", "mnre_val .txt", "mnre_test.txt"),
    "paintings": ("train.txt", "valid.txt"),
}


@dataclass(frozen=True)
class Folders:
    data: Path
    work: Path

    def corpus(self, name: str) -> dict[str, Path]:
        files = _FILES.get(name, ("train.txt", "valid.txt", "test.txt"))
        keys = ("corpus.train", "corpus.dev", "corpus.test")
        return {key: self.data / name / file for key, file in zip(keys, files, strict=False)}


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    unit: str
    baseline: str = ""
    theirs: float | None = None

    def __str__(self) -> str:
        cells = ["", ""]
        if self.theirs:
            ratio = self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours
            cells = [f"{self.theirs:.3g}", f"{ratio:.2f}x"]
        return (
            f"| {' | '.join([self.work, f'{self.ours:.4g} {self.unit}', self.baseline, *cells])} |"
        )


def alone[Result](contender: Callable[..., Result], *arguments: Any) -> Result:
    """In a new process, so that nobody inherits another's memory, caches or settings."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(contender, *arguments).result()


def seconds_each(work: Callable[[Any], Any], items: Iterable[Any]) -> list[float]:
    seconds = []
    for item in items:
        start = time.perf_counter()
        work(item)
        seconds.append(time.perf_counter() - start)
    return seconds


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


def cost_of(command: list[Any], folder: Path, variables: Mapping[str, str] | None = None) -> Cost:
    """A whole command's time and peak resident memory."""
    start, environment = time.perf_counter(), {**os.environ, **(variables or {})}
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return Cost(
        time.perf_counter() - start, usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    )


def repro_cost(folders: Folders, project: Path) -> Cost:
    variables = {
        "SIDELIGHT_CACHE": str(folders.work / "cache"),
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
    }
    return cost_of([sys.executable, "-m", "dvc", "repro"], project, variables)
