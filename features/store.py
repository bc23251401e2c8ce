"""Feature files: HDF5, one record per key.

`keys` lists the records. Each field is a group with the `rows` of all records, end to end, and the
`offsets` at which each record starts.
"""

import io
import json
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..corpus.errors import SidelightError
from ..corpus.files import replacing
from .record import Record

VERSION = 1
# h5py's bytes depend on the order and size of writes, so both are fixed.
_BLOCK = 64
_CHUNK_BYTES = 1 << 16


class _Disk(io.FileIO):
    """Keeps a failed write from HDF5, which would ignore it or crash, and raises it at the end."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def __exit__(self, *details: Any) -> None:
        super().__exit__(*details)
        if self.error:
            raise self.error


def write_store(
    path: Path, origin: dict[str, Any], keys: Sequence[str], records: Iterable[Record]
) -> None:
    """`origin` says what made the features; `records` come in the order of `keys`."""
    with replacing(path) as scratch, _Disk(scratch, "w+") as disk, h5py.File(disk, "w") as file:
        file.attrs["version"] = VERSION
        file.attrs["stage"] = path.stem
        file.attrs["origin"] = json.dumps(origin, sort_keys=True)
        file.create_dataset("keys", data=list(keys), shape=len(keys), dtype=h5py.string_dtype())
        sizes: dict[str, list[int]] = {}
        remaining = iter(records)
        while not disk.error and (block := list(islice(remaining, _BLOCK))):
            for name in sorted(block[0]):
                sizes.setdefault(name, [0]).extend(len(record[name]) for record in block)
                _append(file, f"{name}/rows", np.concatenate([record[name] for record in block]))
        for name, lengths in sizes.items():
            file.create_dataset(f"{name}/offsets", data=np.cumsum(lengths), fletcher32=True)


def _append(file: h5py.File, name: str, rows: np.ndarray) -> None:
    is_text = rows.dtype.kind == "U"
    shape = rows.shape[1:]
    if name not in file:
        row_bytes = 16 if is_text else rows.itemsize * int(np.prod(shape))
        file.create_dataset(
            name,
            shape=(0, *shape),
            maxshape=(None, *shape),
            chunks=(max(1, _CHUNK_BYTES // row_bytes), *shape),
            dtype=h5py.string_dtype() if is_text else rows.dtype,
            fletcher32=not is_text,
        )
    dataset: Any = file[name]
    start = len(dataset)
    dataset.resize(start + len(rows), axis=0)
    if len(rows):
        dataset[start:] = rows.astype(object) if is_text else rows


class Store:
    """A feature file, open for reading. Records are read when asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            file: Any = h5py.File(path, "r")
            version, stage = file.attrs["version"], file.attrs["stage"]
            if version != VERSION:
                raise self.refusal(f"has format version {version}, not {VERSION}")
            if stage != path.stem:
                raise self.refusal(f"was written by the stage {stage}")
            self.origin: dict[str, Any] = json.loads(file.attrs["origin"])
            self.keys: list[str] = list(file["keys"].asstr()[:])
            self._fields = {
                name: (_readable(group["rows"]), group["offsets"][:])
                for name, group in file.items()
                if name != "keys"
            }
        except FileNotFoundError:
            raise self.refusal("is missing") from None
        except (OSError, KeyError, ValueError, RuntimeError):
            raise self.refusal("is damaged, or not a Sidelight feature file") from None
        self._places = {key: place for place, key in enumerate(self.keys)}

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def get(self, key: str | None, *fields: str) -> Record | None:
        """The record, or only the named fields of it."""
        if key is None or (place := self._places.get(key)) is None:
            return None
        try:
            return {
                name: rows[offsets[place] : offsets[place + 1]]
                for name, (rows, offsets) in self._fields.items()
                if name in fields or not fields
            }
        except (OSError, ValueError):
            raise self.refusal("is damaged") from None

    def refusal(self, reason: str) -> SidelightError:
        return SidelightError(
            f"{self.path} {reason}. Run `dvc pull`, or make it again with "
            f"`dvc repro --force --single-item {self.path.stem}`."
        )


def _readable(rows: Any) -> Any:
    return rows.asstr() if h5py.check_string_dtype(rows.dtype) else rows
