"""Faster R-CNN checkpoints: where they come from, and reading them without running their code."""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from ...corpus.cache_folder import cache_folder
from ...corpus.download import download
from ...corpus.errors import SidelightError
from ..extractors.regions import Regions

_REBUILD_ARRAY = np.empty(0).__reduce__()[0]
_ARRAY_PARTS = {
    ("collections", "OrderedDict"): OrderedDict,
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy.core.multiarray", "_reconstruct"): _REBUILD_ARRAY,
    ("numpy._core.multiarray", "_reconstruct"): _REBUILD_ARRAY,
    ("_codecs", "encode"): str.encode,
}


class _ArraysOnly(pickle.Unpickler):
    """detectron2's model zoo is pickled. Like torch's `weights_only`, this builds only arrays."""

    def find_class(self, module: str, name: str, /) -> Any:
        if (module, name) not in _ARRAY_PARTS:
            raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not an array")
        return _ARRAY_PARTS[module, name]


def find_checkpoint(settings: Regions, url: str) -> Path:
    """The user's own file, or the published one, downloaded on first use."""
    if settings.weights is None:
        return download(url, cache_folder() / "weights" / url.rpartition("/")[2])
    path = Path(settings.weights).expanduser()
    if not path.is_file():
        raise SidelightError(
            f"regions.weights is {path}, which is no file. Get {url} and save it there, "
            "or set regions.weights to null to have it downloaded."
        )
    return path


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    if path.suffix == ".safetensors":
        return load_file(path)
    if path.suffix == ".pkl":
        with path.open("rb") as file:
            stored = _ArraysOnly(file, encoding="latin1").load()
    else:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    state = stored.get("model", stored)
    return {k: torch.tensor(v) if isinstance(v, np.ndarray) else v for k, v in state.items()}
