"""The one network: an encoder, perhaps a prefix inside it and a fusion after it, and the heads."""

import inspect
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from ..corpus.errors import SidelightError
from ..corpus.plugins import import_class
from .centring import Centring
from .deha.deha import Deha
from .encoder import text_encoder
from .fusion import Fused, Fusion, FusionInput
from .gated import GatedFusion
from .heads.entities import EntityHead
from .heads.head import Head
from .heads.relations import RELATION_HEADS, RelationHead
from .inputs import Batch, Masked, Supervision, Targets
from .settings import ModelSettings
from .shapes import Labels, Widths
from .vdain.prefix import VdainPrefix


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
        self.encoder = text_encoder(transformer, prefix=settings.prefix != "none")
        width = self.encoder.width
        self.word_vectors: Tensor | None
        self.register_buffer("word_vectors", word_vectors, persistent=False)
        self.centring = Centring(widths, settings.feature_dropout)
        self.prefix = None
        if settings.prefix == "vdain":
            self.prefix = VdainPrefix(width, self.encoder.layers, widths, settings.vdain)
        self.fusion = _fusion(settings, width, widths)
        self.dropout = nn.Dropout(settings.dropout)
        self.entities = EntityHead(width, labels.tags) if labels.entities else None
        self.relations: RelationHead | None = None
        if labels.relations:
            head = RELATION_HEADS[settings.relation_head]
            self.relations = head(width, len(labels.relations), settings.dropout)

    @property
    def heads(self) -> dict[str, Head]:
        """By task."""
        return {task: head for task, head in self.named_children() if isinstance(head, Head)}

    @property
    def layers_below_prefix(self) -> int:
        """The states of these depend on the tokens alone."""
        return self.encoder.layers - (self.prefix.depth if self.prefix else 0)

    def forward(self, batch: Batch, supervision: Supervision | None = None) -> Fused:
        pictures = self.centring(batch.pictures)
        states = self.encoder(batch, self.prefix(pictures) if self.prefix else None)
        words = Masked(self.dropout(states), batch.mask)
        inputs = FusionInput(words, batch.similar, self.word_vectors, pictures, supervision)
        return self.fusion(inputs)

    def losses(self, batch: Batch, targets: Targets, supervision: Supervision) -> Losses:
        fused: Fused = self(batch, supervision)
        parts = {task: head.loss(fused, batch.mask, targets) for task, head in self.heads.items()}
        return Losses(fused.losses | parts, fused.counts)


def _fusion(settings: ModelSettings, width: int, widths: Widths) -> Fusion:
    if settings.fusion == "none":
        return Fusion()
    if settings.fusion == "deha":
        return Deha(width, widths, settings.deha)
    if settings.fusion == "gated":
        return GatedFusion(width, widths)
    plugin = import_class(settings.fusion, "model.fusion")
    if not (isinstance(plugin, type) and issubclass(plugin, Fusion)):
        raise SidelightError(
            f"model.fusion is {settings.fusion}, which must be a subclass of "
            "sidelight.models.fusion.Fusion. docs/fusion.md has an example."
        )
    try:
        inspect.signature(plugin).bind(width, widths, **settings.fusion_options)
    except TypeError as error:
        raise SidelightError(
            f"{settings.fusion} must take (width, widths) and model.fusion_options: {error}."
        ) from None
    return plugin(width, widths, **settings.fusion_options)
