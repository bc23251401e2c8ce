"""Centring cached features on the training pictures, and scaling them to unit mean square.

Neither paper says how features are normalised. Raw ones share a large common part, next to which
the differences between pictures are too small to learn from in a few hundred updates.
"""

from collections.abc import Iterable
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .inputs import Masked, Pictures
from .shapes import Widths

# Each has more numbers than a small corpus has posts, and would be learnt by heart.
_WITH_DROPOUT = ("embedding", "vit")


class Centring(nn.Module):
    def __init__(self, widths: Widths, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.names = list(widths.item_shapes())
        for name, shape in widths.item_shapes().items():
            has_tokens = bool(getattr(widths, f"{name}_tokens"))
            self.register_buffer(name, torch.zeros(shape[has_tokens:]))

    @torch.no_grad()
    def fit(self, batches: Iterable[Pictures]) -> None:
        counts = dict.fromkeys(self.names, 0)
        for pictures in batches:
            for name in self.names:
                feature: Masked = getattr(pictures, name)
                present, mean = feature.values[feature.mask], self.get_buffer(name)
                counts[name] += len(present)
                mean += (present.sum(dim=0) - len(present) * mean) / max(1, counts[name])

    def forward(self, pictures: Pictures) -> Pictures:
        features = {n: _normalise(getattr(pictures, n), self.get_buffer(n)) for n in self.names}
        for name in filter(features.__contains__, _WITH_DROPOUT):
            features[name] = replace(features[name], values=self.dropout(features[name].values))
        return Pictures(**features)


def _normalise(feature: Masked, mean: Tensor) -> Masked:
    values = F.rms_norm(feature.values - mean, mean.shape[-1:], eps=1e-6)
    absent = ~feature.mask.reshape(*feature.mask.shape, *[1] * mean.dim())
    return replace(feature, values=values.masked_fill_(absent, 0))
