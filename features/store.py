"""A feature store: a folder of shards, and a manifest that says which records each one holds.

A shard is named by the hash of its content, so DVC stores and sends only the shards that are new.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..corpus.atomic import replacing, write_json
from ..corpus.errors import SidelightError
from ..corpus.versions import read_versioned
from .record import Record
from .shards import Shard, shard_bytes, shard_ranges

VERSION = 2
MANIFEST = "manifest.json"


class Store:
    """Reads records when asked for them. `stage` is DVC's name for what wrote it."""

    def __init__(self, folder: Path, stage: str | None = None) -> None:
        self.folder, self.stage = folder, stage or folder.name
        manifest = read_versioned(folder / MANIFEST, VERSION, self._remedy)
        try:
            if manifest["feature"] != folder.name:
                raise self.refusal(f"was written for the feature {manifest['feature']}")
            self.header: dict[str, Any] = manifest["header"]
            self.shards: dict[str, str] = manifest["shards"]
            self._positions = {
                record: (shard, index)
                for shard, ids in self.shards.items()
                for index, record in enumerate(ids.split())
            }
        except (KeyError, AttributeError):
            raise self.refusal("is damaged") from None
        self._open = cache(lambda shard: Shard(folder / f"{shard}.h5"))

    @classmethod
    def intact_part(cls, folder: Path) -> "Store | None":
        """What can still be read of a store, if anything."""
        try:
            store = cls(folder)
        except SidelightError:
            return None
        for shard in list(store.shards):
            try:
                store._open(shard)
            except (OSError, ValueError):
                for record in store.shards.pop(shard).split():
                    del store._positions[record]
                store.header = store.header | {"corpus": None}
        return store

    @property
    def provenance(self) -> dict[str, Any]:
        return self.header["provenance"]

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.glob("*.h5"))

    def __len__(self) -> int:
        return len(self._positions)

    def __contains__(self, key: str) -> bool:
        return _id_of(key) in self._positions

    def get(self, key: str, *fields: str) -> Record:
        """The record, or only the named fields of it. Empty if there is none."""
        if (position := self._positions.get(_id_of(key))) is None:
            return {}
        try:
            shard, index = self._open(position[0]), position[1]
            return {n: shard.read(index, n) for n in shard.fields if n in fields or not fields}
        except (OSError, ValueError):
            raise self.refusal(f"is damaged, in {position[0]}.h5") from None

    def refusal(self, reason: str) -> SidelightError:
        return SidelightError(f"{self.folder} {reason}. {self._remedy}")

    @property
    def _remedy(self) -> str:
        return (
            f"Run `dvc pull`, or make it again with `dvc repro --force --single-item {self.stage}`."
        )


def write_store(
    folder: Path,
    header: dict[str, Any],
    keys: Sequence[str] = (),
    record_of: Callable[[str], Record] = {}.__getitem__,
    previous: Store | None = None,
) -> None:
    """`header` says what made the features. A shard of `previous` stays if it has the same keys."""
    ids, shards, shapes = list(map(_id_of, keys)), {}, set()
    unchanged = {listed: shard for shard, listed in previous.shards.items()} if previous else {}
    for span in shard_ranges(ids):
        listed, some = " ".join(ids[span.start : span.stop]), keys[span.start : span.stop]
        if not (shard := unchanged.get(listed)):
            records = list(map(record_of, some))
            shapes |= {str({n: r[n].shape[1:] for n in sorted(r)}) for r in records}
            if len(shapes) > 1:
                raise SidelightError(
                    f"The records of {folder.name} differ in their fields, or in an axis that is "
                    f"not the first: {' and '.join(sorted(shapes))}. Mend the extractor."
                )
            content = shard_bytes(some, records)
            shard = hashlib.sha256(content).hexdigest()[:24]
            with replacing(folder / f"{shard}.h5") as scratch:
                scratch.write_bytes(content)
        shards[shard] = listed
    manifest = {"version": VERSION, "feature": folder.name, "header": header, "shards": shards}
    write_json(folder / MANIFEST, manifest)
    for file in folder.glob(f"{'[0-9a-f]' * 24}.h5"):
        if file.stem not in shards:
            file.unlink()


def _id_of(key: str) -> str:
    """Short, since every change sends the whole manifest again."""
    return hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=8).hexdigest()
