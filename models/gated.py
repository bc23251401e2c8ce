"""The cheapest fusion: the picture's embedding, added to each word through a gate."""

from torch import nn

from .fusion import Fused, Fusion, FusionInput
from .masks import masked_mean
from .shapes import Widths


class GatedFusion(Fusion):
    """Of several pictures it takes the mean. A post without pixels passes through unchanged."""

    def __init__(self, width: int, widths: Widths) -> None:
        super().__init__()
        self.project = nn.Linear(widths.embedding, width, bias=False)
        self.gate = nn.Linear(width, 1)

    def forward(self, inputs: FusionInput) -> Fused:
        words, embedding = inputs.words.values, inputs.pictures.embedding
        assert embedding
        picture = self.project(masked_mean(embedding.values, embedding.mask))
        return Fused(words + self.gate(words).sigmoid() * picture[:, None])
