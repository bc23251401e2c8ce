"""One shard of a feature store: an HDF5 file with the records of a few pictures.

`keys` lists the records. Each field is a group with the `rows` of all records, end to end, and the
`offsets` at which each record starts. Texts are UTF-8.
"""

import io
import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..corpus.hashing import hash_file
from .record import Record

# A shard holds twice this many records on average, and at least this many.
_REACH = 16


def shard_ranges(ids: Sequence[str]) -> list[range]:
    """A shard starts at each id that is the least within reach, so a change stays local."""
    if not ids:
        return []
    numbers = np.array([int(hexadecimal, 16) for hexadecimal in ids], np.uint64)
    least = sliding_window_view(np.pad(numbers, _REACH), 2 * _REACH + 1).min(axis=1)
    starts = sorted({0, *np.flatnonzero(numbers == least).tolist(), len(ids)})
    return [range(start, stop) for start, stop in pairwise(starts)]


def shard_bytes(keys: Sequence[str], records: Sequence[Record]) -> bytes:
    """Built in memory, because HDF5 ignores a failed write, or crashes on it."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file["keys"] = _storable(np.array(keys))
        for name in sorted(records[0]):
            file[f"{name}/rows"] = _storable(np.concatenate([record[name] for record in records]))
            file[f"{name}/offsets"] = np.cumsum([0, *(len(record[name]) for record in records)])
    return buffer.getvalue()


def _storable(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind != "U":
        return array
    encoded = np.strings.encode(array, "utf-8") if array.size else array.astype("S")
    return encoded.astype(h5py.string_dtype("utf-8", encoded.itemsize))


class Shard:
    """Reads rows straight from their position in the file, and so keeps no file open."""

    def __init__(self, path: Path) -> None:
        """Raises ValueError unless the content has the hash that the file is named by."""
        if not hash_file(path).startswith(path.stem):
            raise ValueError("wrong hash")
        self.path, self.fields = path, {}
        with h5py.File(path, "r") as file:
            for name, group in file.items():
                if name != "keys":
                    rows, offsets = group["rows"], group["offsets"][:].tolist()
                    self.fields[name] = (
                        rows.id.get_offset() or 0,
                        rows.dtype,
                        rows.shape[1:],
                        offsets,
                    )

    def read(self, index: int, name: str) -> np.ndarray:
        start, dtype, shape, offsets = self.fields[name]
        rows: Any = np.empty((offsets[index + 1] - offsets[index], *shape), dtype)
        with self.path.open("rb", buffering=0) as file:
            file.seek(start + offsets[index] * dtype.itemsize * math.prod(shape))
            if file.readinto(rows.data) != rows.nbytes:
                raise ValueError("cut short")
        if dtype.kind == "S":
            return np.array([text.decode() for text in rows.ravel().tolist()], str).reshape(
                rows.shape
            )
        return rows
