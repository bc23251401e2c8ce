"""Cached features to padded, masked tensors on the training device."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from ..features.visuals import FeatureFiles, Visuals
from ..models.inputs import Masked, Pictures
from ..models.shapes import Widths

Tensors = dict[str, Tensor]
# Leaves the rest of the GPU to the model, its optimiser and its activations.
_SHARE_OF_FREE_MEMORY = 0.4


def move(tensor: Tensor, device: torch.device) -> Tensor:
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def measure(visuals: Iterable[Visuals]) -> dict[str, int]:
    """The fields of `Widths` that these pictures show."""
    widths = {}
    for seen in visuals:
        arrays = {"scene": seen.scene, "regions": seen.regions, "grid": seen.grid, "vit": seen.vit}
        arrays["captions"] = next((tokens for tokens in seen.captions if tokens is not None), None)
        widths |= {kind: array.shape[-1] for kind, array in arrays.items() if array is not None}
        if seen.vit is not None:
            widths["vit_layers"] = seen.vit.shape[1]
    return widths


class PictureTable:
    """Gives each batch's pictures. With `resident`, a picture stays on the device once read."""

    def __init__(
        self,
        read: Callable[[str], Visuals],
        widths: Widths,
        device: torch.device,
        *,
        resident: bool = False,
    ) -> None:
        self.read, self.widths, self.device = read, widths, device
        self._tensors = cache(self._load) if resident else self._load

    @classmethod
    def of_files(cls, files: FeatureFiles, widths: Widths, device: torch.device) -> "PictureTable":
        """On a CPU the system's file cache does the keeping, so memory does not grow."""
        fits = device.type == "cuda" and (
            files.size < _SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]
        )
        return cls(files.visuals, widths, device, resident=fits)

    def batch(self, keys: Sequence[str | None]) -> Pictures:
        widths = self.widths
        if not (widths.scene or widths.regions or widths.vit or widths.captions):
            return Pictures()
        each = [{} if key is None else self._tensors(key) for key in keys]

        def stack(kind: str, *shape: int | None) -> Masked | None:
            sizes = [size for size in shape if size]
            if len(sizes) < len(shape):
                return None
            return self._pad([tensors.get(kind) for tensors in each], sizes)

        grid, ranges = stack("grid", widths.grid), stack("low_and_step", widths.grid)
        if grid and ranges:
            grid.values.mul_(ranges.values[:, -1:]).add_(ranges.values[:, :1])
        return Pictures(
            scene=stack("scene", widths.scene),
            regions=stack("regions", widths.regions),
            grid=grid,
            vit=stack("vit", widths.vit_layers, widths.vit),
            captions=self._captions(each, widths.captions) if widths.captions else None,
        )

    def _load(self, key: str) -> Tensors:
        seen = self.read(key)
        arrays = {name: array for name, array in vars(seen).items() if name != "captions"}
        arrays |= {f"caption {slot}": tokens for slot, tokens in enumerate(seen.captions)}
        return {
            name: move(torch.from_numpy(array), self.device)
            for name, array in arrays.items()
            if isinstance(array, np.ndarray)
        }

    def _captions(self, each: Sequence[Tensors], width: int) -> Masked:
        used = [int(name.split()[1]) for own in each for name in own if name.startswith("caption")]
        slots = 1 + max(used, default=0)
        flat = self._pad([own.get(f"caption {n}") for own in each for n in range(slots)], [width])
        return Masked(flat.values.unflatten(0, (-1, slots)), flat.mask.unflatten(0, (-1, slots)))

    def _pad(self, rows: Sequence[Tensor | None], shape: Sequence[int]) -> Masked:
        lengths = [0 if row is None else len(row) for row in rows]
        values = torch.zeros(len(rows), max(1, *lengths), *shape, device=self.device)
        for place, row in enumerate(rows):
            if row is not None:
                values[place, : len(row)] = row
        mask = torch.arange(values.shape[1]) < torch.tensor(lengths)[:, None]
        return Masked(values, move(mask, self.device))
