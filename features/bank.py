"""SAGC's cross-modal feature bank: a FAISS index of the training pictures' global vectors.

The vectors are centred and of unit length, and they stay fixed: the text learns to project into
their space, so the index is right throughout training. A JSON file beside the index gives the
centre, and each row's pictures and class. faiss is imported only where it is needed, and after
torch, since the other order has crashed on macOS.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..corpus.atomic import replacing, write_json
from ..corpus.errors import SidelightError
from ..corpus.hashing import hash_file, number_of
from ..corpus.post import UNRELATED, Post
from ..corpus.versions import read_versioned
from .approximate import approximate_index, nearest_rows
from .store import Store

VERSION = 1
# Scanning this many rows takes a CPU about a twentieth of a training step.
_MOST_SCANNED = 50_000
_REMEDY = "Run `dvc pull`, or make it again with `dvc repro --force --single-item bank`."


def class_of(post: Post) -> str:
    """Eq. 6's class: the post's set of entity types or, where it has none, of relation labels."""
    types = {entity.label for entity in post.entities if entity.label}
    return " ".join(sorted(types or {r.label for r in post.relations} - {UNRELATED}))


def write_bank(path: Path, rows: Sequence[tuple[str, ...]], grids: Store | None) -> None:
    """Each row holds the keys of a training post's pictures, and then the post's class."""
    import faiss

    scenes = {key: grids.get(key, "scene")["scene"] for *keys, _ in rows for key in keys if grids}
    centre = np.concatenate(list(scenes.values()) or [np.zeros((1, 1))]).mean(0, dtype=np.float32)
    index: Any = faiss.IndexFlatIP(len(centre))
    for *keys, _ in rows:
        units = F.normalize(
            torch.from_numpy(np.concatenate([scenes[key] for key in keys]) - centre)
        )
        index.add((units if len(keys) == 1 else F.normalize(units.mean(0, True))).numpy())
    with replacing(path) as scratch:
        faiss.write_index(index, str(scratch))
    about = {"version": VERSION, "index": hash_file(path), "rows": rows, "centre": centre.tolist()}
    write_json(path.with_suffix(".json"), about)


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
