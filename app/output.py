"""An output file that a stopped run carries on with.

A hidden journal beside the file gets a line after each batch. A later run with the same model and
options checks that its input starts with the same posts, and goes on from the last line that the
file still bears out.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from ..corpus.errors import SidelightError
from ..corpus.files import write_text


@dataclass(frozen=True)
class Progress:
    """`job` is the hash of the models and options, and `seen` that of the posts so far."""

    job: str
    posts: int = 0
    failures: int = 0
    size: int = 0
    seen: str = ""


class ResumableOutput:
    def __init__(self, path: Path, job: str) -> None:
        self.path, self.journal = path, path.with_name(f".{path.name}.progress")
        self.job = job

    @contextmanager
    def locked(self) -> Iterator[Progress]:
        """How far an earlier run came. Nothing is changed until `opened`."""
        lock = FileLock(self.journal.with_suffix(".lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise SidelightError(f"Another run is writing {self.path}. Wait for it.") from None
        try:
            yield self._earlier()
        finally:
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)

    @contextmanager
    def opened(self, start: Progress) -> Iterator[BinaryIO]:
        write_text(
            self.journal, "".join(_line(own) for own in dict.fromkeys([Progress(self.job), start]))
        )
        with self.path.open("ab") as file:
            file.truncate(start.size)
            yield file

    def record(self, file: BinaryIO, progress: Progress) -> None:
        file.flush()
        os.fsync(file.fileno())
        with self.journal.open("a", encoding="utf-8") as journal:
            journal.write(_line(progress))

    def refusal(self, reason: str) -> SidelightError:
        return SidelightError(f"{self.path} {reason}. Delete it, or choose another --output.")

    def _earlier(self) -> Progress:
        size = self.path.stat().st_size if self.path.exists() else 0
        if size == 0:
            return Progress(self.job)
        try:
            # What follows the last line break is a line cut short.
            lines = self.journal.read_text(encoding="utf-8").split("\n")[:-1]
            last = [own for line in lines if (own := Progress(**json.loads(line))).size <= size][-1]
        except (OSError, ValueError, TypeError, IndexError):
            raise self.refusal("exists, and is not from a run that can be carried on") from None
        if last.job != self.job:
            raise self.refusal("was written with another model or other options")
        return last


def _line(progress: Progress) -> str:
    return json.dumps(asdict(progress)) + "\n"
