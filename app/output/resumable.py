"""An output file that a stopped run carries on with, and that is changed only if it is ours.

A hidden journal beside the file gets a line after each batch, with a hash of the bytes so far. What
is about to be written goes to a second hidden file first, so that half a batch is known too.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from ...corpus.atomic import replacing, write_text
from ...corpus.errors import SidelightError


@dataclass(frozen=True)
class Progress:
    """The hashes are of the models and options, and of the posts, pictures and bytes so far."""

    job: str
    posts: int = 0
    failures: int = 0
    size: int = 0
    posts_hash: str = ""
    pictures_hash: str = ""
    content_hash: str = ""

    def after(self, written: bytes) -> "Progress":
        content = hashlib.sha256(self.content_hash.encode() + written).hexdigest()
        return replace(self, size=self.size + len(written), content_hash=content)


class ResumableOutput:
    def __init__(self, path: Path, job: str) -> None:
        self.path, self.job, self.size = path, job, 0
        self.journal = path.with_name(f".{path.name}.progress")
        self.pending = self.journal.with_suffix(".pending")

    @contextmanager
    def locked(self) -> Iterator[list[Progress]]:
        """The batches that an earlier run finished. Nothing is changed until `restart`."""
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

    def restart(self, kept: Sequence[Progress]) -> None:
        """Cuts the file back to those batches."""
        self.size = kept[-1].size if kept else 0
        with self.path.open("ab") as file:
            file.truncate(self.size)
        write_text(self.journal, "".join(map(_line, [Progress(self.job), *kept])))

    def write(self, data: bytes, progress: Progress | None) -> None:
        """Without `progress`, `data` closes the file, and a later run takes it off again."""
        with replacing(self.pending) as scratch:
            scratch.write_bytes(data)
        with self.path.open("ab") as file:
            if file.tell() != self.size:
                raise self.refusal("was changed while it was being written")
            self.size += file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if progress:
            with self.journal.open("a", encoding="utf-8") as journal:
                journal.write(_line(progress))
        if progress or not data:
            self.pending.unlink()

    def refusal(self, reason: str) -> SidelightError:
        return SidelightError(f"{self.path} {reason}. Delete it, or choose another --output.")

    def _earlier(self) -> list[Progress]:
        if not (self.path.exists() and self.path.stat().st_size):
            return []
        try:
            # What follows the last line break is a line cut short.
            lines = self.journal.read_text(encoding="utf-8").split("\n")[:-1]
            start, *batches = (Progress(**json.loads(line)) for line in lines)
        except (OSError, ValueError, TypeError):
            raise self.refusal("exists, and is not from a run that can be carried on") from None
        if start.job != self.job:
            raise self.refusal("was written with another model or other options")
        pending = self.pending.read_bytes() if self.pending.exists() else b""
        with self.path.open("rb") as file:
            for batch in batches:
                start = start.after(file.read(batch.size - start.size))
            whole = not batches or start.content_hash == batches[-1].content_hash
            if not (whole and pending.startswith(file.read(len(pending) + 1))):
                raise self.refusal("was changed after Sidelight wrote it")
        return batches


def _line(progress: Progress) -> str:
    return json.dumps(asdict(progress)) + "\n"
