"""VDAIN's prefix, eq. 11 and 13: the slots side by side, and each encoder layer's own K′ and V′."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...corpus.errors import SidelightError
from ..attention import Prefix
from ..inputs import Masked, Pictures
from ..settings import VdainSettings
from ..shapes import Widths
from .gates import ConcatenatedLayers, FixedLayers, GatedLayers, GatedTokens, LayerMixer, MeanTokens
from .slots import CaptionSlots, EmbeddingSlots, VitSlots


class VdainPrefix(nn.Module):
    def __init__(self, width: int, depth: int, widths: Widths, settings: VdainSettings) -> None:
        """`depth` counts the encoder's layers, of which the top `settings.depth` get a prefix."""
        super().__init__()
        self.depth = depth = depth if settings.depth == "all" else min(depth, settings.depth)
        self.slots = nn.ModuleDict()
        if widths.vit and widths.vit_layers:
            layers = _chosen_layers(settings, widths.vit_layers)
            self.slots["vit"] = VitSlots(
                vit_width=widths.vit,
                width=width,
                layers=layers,
                mixer=_layer_mixer(settings, width, len(layers), depth),
            )
        if widths.captions and settings.captions != "none":
            gated = settings.mixing == "gated"
            self.slots["captions"] = CaptionSlots(
                caption_width=widths.captions,
                width=width,
                crops=settings.captions == "all",
                mixer=GatedTokens(widths.captions, depth) if gated else MeanTokens(depth),
            )
        if widths.embedding and settings.embedding:
            self.slots["embedding"] = EmbeddingSlots(
                embedding_width=widths.embedding, width=width, depth=depth
            )
        if not self.slots:
            raise ValueError("VDAIN needs ViT layers or captions")
        self.project = nn.Parameter(torch.randn(depth, width, 2 * width) * 0.02)
        self.decoupled = settings.attention == "decoupled"
        if self.decoupled:
            # V′ starts at zero. Added at full strength, it wrecks RoBERTa's pretrained states.
            self.project.data[..., width:] = 0

    def forward(self, pictures: Pictures) -> Prefix:
        slots: list[Masked] = [part(pictures) for part in self.slots.values()]
        joined = torch.cat([slot.values for slot in slots], dim=1)  # eq. 11: (B, slots, L, d)
        if self.decoupled:  # With Adam, V′ grows as fast as its inputs are large.
            joined = F.rms_norm(joined, joined.shape[-1:], eps=1e-6)
        layers = torch.einsum("bsld,lde->lbse", joined, self.project).unbind()  # eq. 13
        keys, values = zip(*(layer.chunk(2, dim=-1) for layer in layers), strict=True)
        return Prefix(keys, values, torch.cat([slot.mask for slot in slots], dim=1), self.decoupled)

    def layer_gates(self, pictures: Pictures) -> Tensor | None:
        """θ for the whole picture, (B, L, c), where the mixing has such weights."""
        vit = getattr(self.slots, "vit", None)
        if pictures.vit and isinstance(vit, VitSlots) and isinstance(vit.mixer, LayerMixer):
            return vit.mixer.weights(vit.mapped(pictures.vit))[:, 0]
        return None


def _chosen_layers(settings: VdainSettings, available: int) -> list[int]:
    if settings.layers == "all":
        return list(range(available))
    if max(settings.layers) > available:
        raise SidelightError(
            f"model.vdain.layers names layer {max(settings.layers)}, but the ViT has {available}."
        )
    return [layer - 1 for layer in sorted(set(settings.layers))]


def _layer_mixer(settings: VdainSettings, width: int, vit_layers: int, depth: int) -> nn.Module:
    match settings.mixing:
        case "gated":
            # One layer leaves a gate nothing to weigh.
            if vit_layers > 1:
                return GatedLayers(width, vit_layers, depth, float(settings.gate_start == "last"))
            return FixedLayers.direct(vit_layers, depth)
        case "direct":
            return FixedLayers.direct(vit_layers, depth)
        case "random":
            return FixedLayers.random(vit_layers, depth)
        case "concatenate":
            return ConcatenatedLayers(width, vit_layers, depth)
