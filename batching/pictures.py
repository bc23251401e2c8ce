"""Pictures' features to padded, masked tensors on the training device."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ..corpus.picture_manifest import PictureKeys
from ..features.inputs import InputArrays, PictureInputs
from ..features.stores import FeatureStores
from ..models.inputs import Masked, Pictures
from ..models.shapes import Widths

# Leaves the rest of the GPU to the model, its optimiser and its activations.
_SHARE_OF_FREE_MEMORY = 0.4


def move(tensor: Tensor, device: torch.device) -> Tensor:
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def measure(pictures: Iterable[PictureInputs]) -> dict[str, int]:
    """The attributes of `Widths` that these pictures show."""
    widths = {}
    for name, items in chain.from_iterable(inputs.arrays.items() for inputs in pictures):
        *axes, widths[name] = items.values.shape[1:]
        if items.lengths is not None:
            widths[f"{name}_tokens"], axes = 1, axes[1:]
        if axes:
            widths[f"{name}_layers"] = axes[0]
    return widths


class PictureTable:
    """Gives each batch's pictures. With `resident`, a picture stays on the device once read."""

    def __init__(
        self,
        read: Callable[[str], PictureInputs],
        widths: Widths,
        device: torch.device,
        *,
        resident: bool = False,
    ) -> None:
        self.read, self.widths, self.device = read, widths, device
        self._resident: dict[str, PictureInputs] | None = {} if resident else None
        self._read_ahead: dict[str, PictureInputs] = {}

    @classmethod
    def of_stores(cls, features: FeatureStores, widths: Widths, device: torch.device) -> Self:
        """On a CPU the system's file cache does the keeping, so memory does not grow."""
        fits = device.type == "cuda" and (
            sum(store.size for store in features.stores.values())
            < _SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]
        )
        return cls(features.inputs, widths, device, resident=fits)

    def batch(self, keys: Sequence[PictureKeys]) -> Pictures:
        return self.stack(self.load(keys))

    def load(self, keys: Sequence[PictureKeys]) -> list[list[PictureInputs]]:
        return [list(map(self._tensors, some)) for some in keys]

    def reading_ahead[Item](
        self, batches: Sequence[Item], keys_of: Callable[[Item], Iterable[PictureKeys]]
    ) -> Iterator[Item]:
        """While one batch is in use, a thread reads the pictures of the next."""

        def read(batch: Item) -> dict[str, PictureInputs]:
            keys = set(chain.from_iterable(keys_of(batch)))
            return {key: self.read(key) for key in keys if key not in (self._resident or ())}

        with ThreadPoolExecutor(1) as thread:
            reading = (thread.submit(read, batch) for batch in batches)
            following = next(reading, None)
            for batch in batches:
                self._read_ahead = following.result() if following else {}
                following = next(reading, None)
                yield batch

    def stack(self, posts: Sequence[Sequence[PictureInputs]]) -> Pictures:
        shapes = self.widths.item_shapes()
        return Pictures(**{name: self._pad(posts, name, shape) for name, shape in shapes.items()})

    def _tensors(self, key: str) -> PictureInputs:
        if self._resident is None:
            return self._load(key)
        return self._resident.get(key) or self._resident.setdefault(key, self._load(key))

    def _load(self, key: str) -> PictureInputs:
        def tensor(array: np.ndarray | None) -> Tensor | None:
            return None if array is None else move(torch.from_numpy(array), self.device)

        inputs = self._read_ahead.get(key) or self.read(key)
        arrays = {
            name: InputArrays(tensor(items.values), tensor(items.scale), items.lengths)
            for name, items in inputs.arrays.items()
        }
        return PictureInputs(arrays, inputs.texts)

    def _pad(self, posts: Sequence[Sequence[PictureInputs]], name: str, shape: list[int]) -> Masked:
        rows = [
            [(n, p.arrays[name]) for n, p in enumerate(post) if name in p.arrays] for post in posts
        ]
        size = [len(rows), max(1, *(sum(len(items.values) for _, items in row) for row in rows))]
        if has_tokens := getattr(self.widths, f"{name}_tokens"):
            longest = (items.values.shape[1] for row in rows for _, items in row)
            shape = [max(longest, default=1), *shape[1:]]
        values = torch.zeros(*size, *shape, device=self.device)
        lengths, picture = np.zeros((2, *size), np.int32)
        for post, row in enumerate(rows):
            start = 0
            for number, items in row:
                span = slice(start, start := start + len(items.values))
                target = values[post, span, : items.values.shape[1]].copy_(items.values)
                if items.scale is not None:
                    target.mul_(items.scale[1]).add_(items.scale[0])
                lengths[post, span], picture[post, span] = items.lengths or 1, number
        mask = np.arange(shape[0]) < lengths[..., None] if has_tokens else lengths > 0
        return Masked(values, *(move(torch.from_numpy(a), self.device) for a in (mask, picture)))
