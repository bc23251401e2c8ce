"""DEHA, assembled from its parts.

The paper leaves the inputs of eq. 12 and 14 undefined. For word i: S_g = sim(tᵢ, V_g) in the
bank's space, S_MS-SLC is eq. 9, T_SAGC = tᵢ + S_g·V_g, and T_MS-SLC = tᵢ + the matched vector.
Of several pictures, V_g is the mean. A post without pixels passes through unchanged.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..fusion import Fused, Fusion, FusionInput
from ..inputs import Masked, Supervision
from ..masks import masked_average, masked_mean
from ..settings import DehaSettings
from ..shapes import Widths
from .expansion import NoExpansion, WordExpansion
from .global_contrast import PlainContrast, Sagc
from .local_contrast import LevelGate, LocalContrast, LocalMatch, OnlyLevel
from .merge import ConcatenatedMerge, GatedMerge, ResidualMerge
from .projection import BankProjection, RunningCentre
from .pyramid import LEVELS, Level, Pyramid

# Each word meets every grid cell, so a long text goes through in parts of this many words.
_WORDS_AT_ONCE = 1024


class Deha(Fusion):
    def __init__(self, width: int, widths: Widths, settings: DehaSettings) -> None:
        super().__init__()
        if not (widths.scene and widths.grid):
            raise ValueError("DEHA needs the features of the grids stage")
        single = settings.local_contrast == "single_scale"
        levels = [n for n in LEVELS if getattr(widths, n) and not (single and n == "regions")]
        self.expansion = WordExpansion(width, widths.words) if widths.words else NoExpansion()
        scene = "embedding" if settings.scene == "embedding" else "scene"
        self.pyramid = Pyramid(width, widths, {name: name for name in levels} | {"scene": scene})
        self.to_bank = BankProjection(width, widths.scene)
        self.original_centre, self.expanded_centre = RunningCentre(width), RunningCentre(width)
        self.global_contrast = {
            "sagc": Sagc(
                neighbours=settings.neighbours,
                positive_threshold=settings.positive_threshold,
                negative_threshold=settings.negative_threshold,
                temperature=settings.temperature,
            ),
            "plain": PlainContrast(settings.temperature),
            "none": None,
        }[settings.global_contrast]
        self.local_contrast = LocalContrast(
            levels=["grid"] if single else levels,
            gate=OnlyLevel() if single else LevelGate(width, len(levels)),
            relaxation=settings.relaxation,
            temperature=settings.temperature,
        )
        merges = {"residual": ResidualMerge, "gated": GatedMerge, "concatenate": ConcatenatedMerge}
        self.merge = merges[settings.merge](width)
        self.global_weight = settings.global_weight
        self.local_weight = 0.0 if settings.local_contrast == "none" else settings.local_weight
        self.bonus_weight = 1.0 if settings.crf == "visual" else 0.0

    def forward(self, inputs: FusionInput) -> Fused:
        words, pyramid = inputs.words, self.pyramid(inputs.pictures)
        scene = inputs.pictures.scene
        assert scene
        mean_scene = F.normalize(masked_mean(scene.values, scene.mask), dim=-1)
        scenes = Masked(mean_scene, scene.mask.any(dim=1))
        starts = range(0, words.mask.shape[1], _WORDS_AT_ONCE)
        parts = [slice(start, start + _WORDS_AT_ONCE) for start in starts]
        expanded = torch.cat([self.expansion(inputs, part) for part in parts], dim=1)
        means = masked_mean(words.values, words.mask), masked_mean(expanded, words.mask)
        self.original_centre.observe(means[0], scenes.mask)
        self.expanded_centre.observe(means[1], scenes.mask)
        aligned = [
            self._align(words.values[:, part], expanded[:, part], scenes, pyramid) for part in parts
        ]
        states, bonus, local_losses, matches = (torch.cat(p, 1) for p in zip(*aligned, strict=True))
        seen = words.mask & scenes.mask[:, None]
        fused = Fused(
            states=torch.where(seen[..., None], states, words.values),
            entity_bonus=self.bonus_weight * bonus * seen,  # eq. 14
            matches=matches.masked_fill(~seen[..., None], -1),
        )
        if inputs.supervision:
            fused.losses["local"] = self.local_weight * masked_average(local_losses, seen)
            self._add_global_loss(fused, *means, scenes, inputs.supervision)
        return fused

    def _align(
        self, words: Tensor, expanded: Tensor, scenes: Masked, pyramid: dict[str, Level]
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        in_bank = self.to_bank(self.expanded_centre(expanded))
        to_scene = torch.einsum("bnd,bd->bn", in_bank, scenes.values)  # S_g
        local: LocalMatch = self.local_contrast(expanded, pyramid)
        with_scene = expanded + to_scene[..., None] * pyramid["scene"].mean[:, None]
        dual = torch.cat([with_scene, expanded + local.vector], dim=-1)
        similarities = torch.stack([to_scene, local.similarity], dim=-1)
        states = self.merge(words, dual, similarities, list(pyramid.values()))
        return states, similarities.sum(dim=-1), local.losses, local.matches

    def _add_global_loss(
        self, fused: Fused, original: Tensor, expanded: Tensor, scenes: Masked, known: Supervision
    ) -> None:
        if self.global_contrast:
            c = self.to_bank(self.original_centre(original))
            t = self.to_bank(self.expanded_centre(expanded))
            contrast = self.global_contrast(c, t, scenes, known)
            fused.losses["global"] = self.global_weight * contrast.loss
            fused.counts.update(contrast.counts)
