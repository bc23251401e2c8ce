"""The one network: an encoder, perhaps a prefix inside it and a fusion after it, and the heads."""

import inspect
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from ..corpus.errors import SidelightError
from .centring import Centring
from .crf import EntityHead
from .deha.deha import Deha
from .encoder import TextEncoder
from .fusion import Fused, Fusion, FusionInput
from .inputs import Batch, Masked, Supervision, Targets
from .masks import masked_average
from .outside import import_class
from .relations import MarkerHead, PairHead
from .settings import ModelSettings
from .shapes import Labels, Widths
from .vdain.prefix import VdainPrefix
from .workers import divisor


@dataclass(frozen=True)
class Losses:
    parts: dict[str, Tensor]
    counts: dict[str, Tensor]


class Network(nn.Module):
    def __init__(
        self,
        transformer: Any,
        *,
        settings: ModelSettings,
        labels: Labels,
        widths: Widths,
        word_vectors: Tensor | None = None,
    ) -> None:
        """`word_vectors` (words, width) are what `Batch.similar` indexes. They stay fixed."""
        super().__init__()
        self.settings, self.labels, self.widths = settings, labels, widths
        self.encoder = TextEncoder(transformer)
        width = self.encoder.width
        self.word_vectors: Tensor | None
        self.register_buffer("word_vectors", word_vectors, persistent=False)
        self.centring = Centring(widths)
        self.prefix = None
        if settings.prefix == "vdain":
            self.prefix = VdainPrefix(width, self.encoder.layers, widths, settings.vdain)
        self.fusion = _fusion(settings, width, widths)
        self.dropout = nn.Dropout(settings.dropout)
        self.entities = EntityHead(width, labels.tags) if labels.entities else None
        self.relations: PairHead | MarkerHead | None = None
        if labels.relations and settings.relation_head == "pairs":
            self.relations = PairHead(width, len(labels.relations), settings.dropout)
        elif labels.relations:
            self.relations = MarkerHead(width, len(labels.relations))

    def forward(self, batch: Batch, supervision: Supervision | None = None) -> Fused:
        pictures = self.centring(batch.pictures)
        states = self.encoder(batch, self.prefix(pictures) if self.prefix else None)
        words = Masked(self.dropout(states), batch.mask)
        inputs = FusionInput(words, batch.similar, self.word_vectors, pictures, supervision)
        return self.fusion(inputs)

    def losses(self, batch: Batch, targets: Targets, supervision: Supervision) -> Losses:
        fused: Fused = self(batch, supervision)
        parts = dict(fused.losses)
        if self.entities:
            emissions = self.entities(fused.states, fused.entity_bonus)
            each = self.entities.crf.negative_log_likelihood(emissions, targets.tags, batch.mask)
            parts["entities"] = masked_average(each, targets.tagged)
        if self.relations:
            logits = self.relations(fused.states, targets.pairs)
            total = F.cross_entropy(logits, targets.relations, reduction="sum")
            parts["relations"] = total / divisor(targets.real.sum())
        return Losses(parts, fused.counts)


def _fusion(settings: ModelSettings, width: int, widths: Widths) -> Fusion:
    if settings.fusion == "none":
        return Fusion()
    if settings.fusion == "deha":
        return Deha(width, widths, settings.deha)
    outside = import_class(settings.fusion)
    if not (isinstance(outside, type) and issubclass(outside, Fusion)):
        raise SidelightError(
            f"model.fusion is {settings.fusion}, which must be a subclass of "
            "sidelight.models.fusion.Fusion. docs/fusion.md has an example."
        )
    try:
        inspect.signature(outside).bind(width, widths, **settings.fusion_options)
    except TypeError as error:
        raise SidelightError(
            f"{settings.fusion} must take (width, widths) and model.fusion_options: {error}."
        ) from None
    return outside(width, widths, **settings.fusion_options)
