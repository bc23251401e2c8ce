"""SAGC's bank in memory, and its search.

faiss is imported only where it is needed, and after torch, since the other order has crashed on
macOS.
"""

import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..corpus.errors import SidelightError
from ..corpus.hashing import hash_file, number_of
from ..corpus.versions import read_versioned
from .approximate import approximate_index, nearest_rows
from .bank_file import VERSION

# Scanning this many rows takes a CPU about a twentieth of a training step.
_MOST_SCANNED = 50_000
_REMEDY = "Run `dvc pull`, or make it again with `dvc repro --force --single-item bank`."


@dataclass
class Bank:
    centre: Tensor  # (width)
    vectors: Tensor  # (rows, width)
    pictures: Tensor  # (rows)
    classes: Tensor  # (rows)
    index: Any = None  # None where FAISS cannot search on the vectors' device

    @classmethod
    def load(cls, path: Path, device: torch.device) -> "Bank | None":
        """None if the bank is empty."""
        about = read_versioned(path.with_suffix(".json"), VERSION, _REMEDY)
        if not path.is_file() or hash_file(path) != about["index"]:
            raise SidelightError(f"{path} is missing or damaged. {_REMEDY}")
        if not about["rows"]:
            return None
        import faiss

        index: Any = faiss.read_index(str(path))
        vectors = vectors_of(index)
        numbers = [(number_of(keys), number_of(post_class)) for *keys, post_class in about["rows"]]
        pictures, classes = torch.tensor(numbers).T
        tensors = [
            t.to(device) for t in (torch.tensor(about["centre"]), vectors, pictures, classes)
        ]
        return cls(*tensors, index=searchable(index, vectors, device))

    def search(self, queries: Tensor, count: int) -> Tensor:
        count = min(count, len(self.vectors))  # FAISS would pad with −1.
        if self.index is None:
            return nearest_rows(self.vectors, queries, count)
        if queries.is_cuda:
            return self.index.search(queries.contiguous(), count)[1]
        rows = torch.from_numpy(self.index.search(queries.numpy(), count)[1])
        if (short := (rows < 0).any(dim=1)).any():  # An approximate index may find too few.
            rows[short] = nearest_rows(self.vectors, queries[short], count)
        return rows


class _View(np.ndarray):
    owner: Any  # Keeps the memory alive.


def vectors_of(index: Any) -> Tensor:
    """A flat index's own memory, so that the bank is held once."""
    import faiss

    view = faiss.rev_swig_ptr(index.get_xb(), index.ntotal * index.d).view(_View)
    view.owner = index
    return torch.from_numpy(view).view(-1, index.d)


def searchable(index: Any, vectors: Tensor, device: torch.device) -> Any:
    """The index to search on this device, from a flat one of these vectors."""
    import faiss

    if sys.platform == "darwin":  # FAISS and torch each bring an OpenMP, and a search aborts.
        return None
    if device.type == "cpu":
        # Or FAISS scans the bank once per query, which for a batch takes five times as long.
        faiss.cvar.distance_compute_blas_threshold = 1
        return index if index.ntotal <= _MOST_SCANNED else approximate_index(vectors)
    if device.type == "cuda" and faiss.get_num_gpus():
        import_module("faiss.contrib.torch_utils")  # Lets an index take tensors on the GPU.
        return faiss.index_cpu_to_gpu(faiss.StandardGpuResources(), device.index or 0, index)
    return None
