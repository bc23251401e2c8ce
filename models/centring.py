"""Centring cached features on the training pictures, and scaling them to unit mean square.

Neither paper says how features are normalised. Raw ones share a large common part, next to which
the differences between pictures are too small to learn from in a few hundred updates.
"""

from collections.abc import Iterable
from dataclasses import fields

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .inputs import Masked, Pictures
from .shapes import Widths


class Centring(nn.Module):
    def __init__(self, widths: Widths) -> None:
        super().__init__()
        self.kinds = [field.name for field in fields(Pictures) if getattr(widths, field.name)]
        for kind in self.kinds:
            layers = [widths.vit_layers or 1] if kind == "vit" else []
            self.register_buffer(kind, torch.zeros(*layers, getattr(widths, kind)))

    @torch.no_grad()
    def fit(self, batches: Iterable[Pictures]) -> None:
        counts = dict.fromkeys(self.kinds, 0)
        for pictures in batches:
            for kind in self.kinds:
                feature: Masked = getattr(pictures, kind)
                present, mean = feature.values[feature.mask], self.get_buffer(kind)
                counts[kind] += len(present)
                mean += (present.sum(dim=0) - len(present) * mean) / max(1, counts[kind])

    def forward(self, pictures: Pictures) -> Pictures:
        return Pictures(
            **{
                kind: _normalise(getattr(pictures, kind), self.get_buffer(kind))
                for kind in self.kinds
            }
        )


def _normalise(feature: Masked, mean: Tensor) -> Masked:
    values = F.rms_norm(feature.values - mean, mean.shape[-1:], eps=1e-6)
    absent = ~feature.mask.reshape(*feature.mask.shape, *[1] * mean.dim())
    return Masked(values.masked_fill_(absent, 0), feature.mask)
