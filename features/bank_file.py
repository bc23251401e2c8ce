"""SAGC's cross-modal feature bank, on disk: a FAISS index of the training pictures' global vectors.

The vectors are centred and of unit length, and they stay fixed: the text learns to project into
their space, so the index is right throughout training. A JSON file beside the index gives the
centre, and each row's pictures and class.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..corpus.atomic import replacing, write_json
from ..corpus.hashing import hash_file
from ..corpus.post import UNRELATED, Post
from .store import Store

VERSION = 1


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
        units = _units(np.concatenate([scenes[key] for key in keys]) - centre)
        index.add(_units(units.mean(0, keepdims=True)))
    with replacing(path) as scratch:
        faiss.write_index(index, str(scratch))
    about = {"version": VERSION, "index": hash_file(path), "rows": rows, "centre": centre.tolist()}
    write_json(path.with_suffix(".json"), about)


def _units(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)
