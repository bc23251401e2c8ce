"""A picture's global vector and its dilated grid, from one pass of a ResNet.

The third stage runs dilated at rate 2, which gives the grid. Every second cell of that grid is
exactly what the strided stage gives, so the fourth stage goes on from there to the global vector.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from timm.data import resolve_model_data_config
from timm.models.resnet import ResNet
from torch import Tensor, nn

from ..corpus.errors import SidelightError
from .extractors.grids import Grids
from .record import Extract, ImageInput, Record
from .runtime import Runtime, channels_first, normalised
from .weights import loading

_BEFORE_GRID = ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2", "layer3")


def dilate(stage: nn.Sequential) -> None:
    """Drop the stage's stride, and spread the kernels after it to see what they saw before."""
    for index, block in enumerate(stage):
        strided = False
        for module in block.modules():
            if isinstance(module, nn.AvgPool2d):
                raise ValueError("it downsamples by pooling; use a plain ResNet")
            if not isinstance(module, nn.Conv2d):
                continue
            if module.stride == (2, 2):
                module.stride, strided = (1, 1), True
            elif module.kernel_size == (3, 3) and (index > 0 or strided):
                module.dilation = module.padding = (2, 2)


def fixed_basis(width: int, channels: int) -> Tensor:
    """Orthonormal rows (channels, width) that depend on no corpus: a DCT with random signs."""
    # RandomState's stream, unlike Generator's, is promised never to change.
    signs = np.random.RandomState(0).choice([-1, 1], width)
    angles = np.outer(np.arange(channels), np.arange(width) + 0.5) * np.pi / width
    rows = np.cos(angles) * signs
    return torch.from_numpy(rows / np.linalg.norm(rows, axis=1, keepdims=True)).float()


def quantise(cells: Tensor) -> list[Record]:
    """Each picture's to 8 bits, over each channel's own range: cells ≈ low + step × grid."""
    low = cells.amin(dim=1, keepdim=True)
    step = ((cells.amax(dim=1, keepdim=True) - low) / 255).clamp(min=1e-8)
    grids = ((cells - low) / step).round().to(torch.uint8).cpu().numpy()
    ranges = torch.cat([low, step], dim=1).cpu().numpy()
    return [{"grid": grid, "low_and_step": ends} for grid, ends in zip(grids, ranges, strict=True)]


def load_resnet(settings: Grids, weights: Path, device: torch.device) -> Extract:
    with loading(weights, "grids.model"):
        model: Any = timm.create_model(f"local-dir:{weights}", pretrained=True).eval()
        if not issubclass(type(model), ResNet):
            raise ValueError("it is not one of timm's ResNets")
        dilate(model.layer3)
    runtime = Runtime.of(settings.precision, device)
    runtime.prepare(model)
    # The early stages lose too much in 8 bits, and these two do most of the work.
    runtime.quantise_convolutions(model.layer3, model.layer4)
    statistics = resolve_model_data_config(model)
    width = int(model.feature_info[-2]["num_chs"])
    if settings.channels > width:
        raise SidelightError(
            f"grids.channels is {settings.channels}, but this ResNet's grid has {width}. Lower it."
        )
    basis = fixed_basis(width, settings.channels).to(runtime.device)
    stem = nn.Sequential(*(model.get_submodule(name) for name in _BEFORE_GRID))
    last_stage = model.get_submodule("layer4")

    def preprocess(picture: ImageInput) -> Tensor:
        return channels_first(picture.image.resize((settings.size, settings.size)))

    def describe(pixels: Tensor) -> list[Record]:
        grids = stem(normalised(pixels, statistics["mean"], statistics["std"]))
        scenes = last_stage(grids[:, :, ::2, ::2]).float().mean(dim=(2, 3)).half().cpu().numpy()
        cells = grids.flatten(2).mT.float() @ basis.T  # (pictures, cells, channels)
        return [{"scene": scenes[[n]], **grid} for n, grid in enumerate(quantise(cells))]

    def extract(pictures: Sequence[ImageInput]) -> list[Record]:
        return [record for (record,) in runtime.in_batches(pictures, preprocess, describe)]

    return extract
