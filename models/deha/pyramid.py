"""The three-level visual pyramid, section 3.1.2: the scene, its regions and the fine grid.

A level's vectors are Wv, for cached features v and a learned W. They are never built: t·Wv is
(Wᵀt)·v, and |Wv|² is vᵀ(WᵀW)v. For the grid, that is 64 numbers per cell in place of 768.
"""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor, nn
from torch.nn import functional as F

from ..inputs import Pictures
from ..masks import masked_mean

LEVELS = ("scene", "regions", "grid")


@dataclass(frozen=True)
class Level:
    features: Tensor  # (B, vectors, channels)
    mask: Tensor  # (B, vectors)
    widen: Tensor  # W: (d, channels)

    @cached_property
    def present(self) -> Tensor:
        return self.mask.any(dim=1)

    @cached_property
    def mean(self) -> Tensor:
        """(B, d)"""
        return masked_mean(self.features, self.mask) @ self.widen.T

    @cached_property
    def _inverse_lengths(self) -> Tensor:
        """1 / |Wv|, as (B, 1, vectors)."""
        width, channels = self.widen.shape
        if channels < width and self.features.shape[1] > channels:
            squares = (self.features @ (self.widen.T @ self.widen) * self.features).sum(dim=-1)
        else:
            squares = (self.features @ self.widen.T).square().sum(dim=-1)
        return squares.clamp(min=1e-12).rsqrt()[:, None]

    def products(self, queries: Tensor) -> Tensor:
        """(B, n, d) to (B, n, vectors)."""
        return (queries @ self.widen) @ self.features.mT

    def cosines(self, queries: Tensor) -> Tensor:
        """(B, n, d) to (B, n, vectors)."""
        return self.products(F.normalize(queries, dim=-1)) * self._inverse_lengths

    def mix(self, weights: Tensor) -> Tensor:
        """The weighted sum of the level's vectors: (B, n, vectors) to (B, n, d)."""
        return (weights @ self.features) @ self.widen.T


class Pyramid(nn.Module):
    def __init__(self, width: int, channels: dict[str, int]) -> None:
        """`channels` gives the cached width of each level to use. The scene comes first."""
        super().__init__()
        self.widen = nn.ModuleDict(
            {name: nn.Linear(size, width, bias=False) for name, size in channels.items()}
        )

    def forward(self, pictures: Pictures) -> dict[str, Level]:
        features = {name: getattr(pictures, name) for name in self.widen}
        return {
            name: Level(feature.values, feature.mask, self.get_parameter(f"widen.{name}.weight"))
            for name, feature in features.items()
        }
