"""The three-level visual pyramid, section 3.1.2: the scene, its regions and the fine grid.

A level's vectors are Wv, for cached features v and a learned W. The grid's are never built: t·Wv is
(Wᵀt)·v, and |Wv|² is vᵀ(WᵀW)v. That is 64 numbers per cell in place of 768.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..inputs import Pictures
from ..shapes import Widths

LEVELS = ("scene", "regions", "grid")


@dataclass(frozen=True)
class Level:
    """A level of a few vectors, which are built."""

    features: Tensor  # (B, vectors, d)
    mask: Tensor  # (B, vectors)

    @cached_property
    def present(self) -> Tensor:
        return self.mask.any(dim=1)

    @cached_property
    def mean(self) -> Tensor:
        """(B, d)"""
        return self.mix((self.mask / self.mask.sum(1, keepdim=True).clamp(min=1))[:, None])[:, 0]

    @cached_property
    def _inverse_lengths(self) -> Tensor:
        return self._squared_lengths().clamp(min=1e-12).rsqrt()[:, None]

    def _squared_lengths(self) -> Tensor:
        return self.features.square().sum(dim=-1)

    def products(self, queries: Tensor) -> Tensor:
        """(B, n, d) to (B, n, vectors)."""
        return queries @ self.features.mT

    def cosines(self, queries: Tensor) -> Tensor:
        """(B, n, d) to (B, n, vectors)."""
        return self.products(F.normalize(queries, dim=-1)) * self._inverse_lengths

    def mix(self, weights: Tensor) -> Tensor:
        """The weighted sum of the level's vectors: (B, n, vectors) to (B, n, d)."""
        return weights @ self.features


@dataclass(frozen=True)
class NarrowLevel(Level):
    """A level of many vectors, which are never built. `features` is (B, vectors, channels)."""

    widen: Tensor  # W: (d, channels)

    def _squared_lengths(self) -> Tensor:
        return torch.linalg.vecdot(self.features @ (self.widen.T @ self.widen), self.features)

    def products(self, queries: Tensor) -> Tensor:
        return super().products(queries @ self.widen)

    def mix(self, weights: Tensor) -> Tensor:
        return super().mix(weights) @ self.widen.T


class Pyramid(nn.Module):
    def __init__(self, width: int, widths: Widths, inputs: dict[str, str]) -> None:
        """`inputs` names the input of each level to use. The scene comes first."""
        super().__init__()
        self.inputs = inputs
        self.widen = nn.ModuleDict(
            {
                level: nn.Linear(getattr(widths, name), width, bias=False)
                for level, name in inputs.items()
            }
        )

    def forward(self, pictures: Pictures) -> dict[str, Level]:
        levels = {}
        for name, source in self.inputs.items():
            feature, widen = getattr(pictures, source), self.get_parameter(f"widen.{name}.weight")
            if name == "grid" and widen.shape[1] < widen.shape[0]:
                levels[name] = NarrowLevel(feature.values, feature.mask, widen)
            else:
                levels[name] = Level(feature.values @ widen.T, feature.mask)
        return levels
