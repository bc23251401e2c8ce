"""The `model` section of params.yaml. Nothing here imports torch."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ..corpus.plugins import PLUGIN_NAME
from ..corpus.section import Section

Similarity = Annotated[float, Field(ge=-1, le=1)]


class DehaSettings(Section):
    global_contrast: Literal["sagc", "plain", "none"] = "sagc"
    local_contrast: Literal["multi_scale", "single_scale", "none"] = "multi_scale"
    scene: Literal["embedding", "resnet"] = "embedding"
    merge: Literal["residual", "gated", "concatenate"] = "residual"
    crf: Literal["visual", "plain"] = "visual"
    neighbours: int = Field(default=64, ge=1, le=2048)
    positive_threshold: Similarity = 0.2
    negative_threshold: Similarity = 0.1
    relaxation: float = Field(default=0.6, ge=0, le=1)
    temperature: float = Field(default=0.1, ge=0.02)
    global_weight: float = Field(default=0.1, ge=0)
    local_weight: float = Field(default=0.1, ge=0)

    @property
    def needs(self) -> list[str]:
        regions = ["regions"] * (self.local_contrast != "single_scale")
        scene = ["embeddings"] * (self.scene == "embedding")
        return ["grids", "words", *scene, *regions, *["bank"] * (self.global_contrast == "sagc")]


class VdainSettings(Section):
    mixing: Literal["gated", "direct", "concatenate", "random"] = "gated"
    attention: Literal["decoupled", "joint"] = "decoupled"
    depth: Literal["all"] | Annotated[int, Field(ge=1)] = 2
    gate_start: Literal["last", "even"] = "last"
    embedding: bool = True
    captions: Literal["all", "picture", "none"] = "all"
    layers: Literal["all"] | Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1)] = (
        "all"
    )

    @property
    def needs(self) -> list[str]:
        captions = ["captions", "caption_vectors"] * (self.captions != "none")
        crops = ["region_captions"] * (self.captions == "all")
        return ["vit", *["embeddings"] * self.embedding, *captions, *crops]


class ModelSettings(Section):
    encoder: str = "FacebookAI/roberta-base"
    prefix: Literal["vdain", "none"] = "vdain"
    fusion: str = Field(default="deha", pattern=f"^(deha|gated|none|{PLUGIN_NAME})$")
    context: list[Literal["captions", "region_captions", "ocr"]] = Field(default_factory=list)
    context_tokens: int = Field(default=64, ge=2)
    fusion_options: dict[str, Any] = Field(default_factory=dict)
    feature_dropout: float = Field(default=0.3, ge=0, lt=1)
    task: Literal["auto", "entities", "relations", "both"] = "auto"
    relation_head: Literal["pairs", "markers"] = "pairs"
    relation_reach: int = Field(default=128, ge=1)
    window: int = Field(default=512, ge=16)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    deha: DehaSettings = DehaSettings()
    vdain: VdainSettings = VdainSettings()

    @property
    def needs(self) -> list[str]:
        """The stages that the built-in parts read, where they are on."""
        vdain = self.vdain.needs * (self.prefix == "vdain")
        fusion = {"deha": self.deha.needs, "gated": ["embeddings"]}.get(self.fusion, [])
        return [*self.context, *vdain, *fusion]

    @property
    def plugin_module(self) -> str | None:
        """The user's own module that holds the fusion, if it is not one of ours."""
        return self.fusion.partition(":")[0] if ":" in self.fusion else None


# What a stored model or params.yaml means by lacking a key, where that is not today's default.
WHEN_ABSENT = {
    "feature_dropout": 0.0,
    "deha.scene": "resnet",
    "vdain.attention": "joint",
    "vdain.depth": "all",
    "vdain.embedding": False,
    "vdain.gate_start": "even",
}
