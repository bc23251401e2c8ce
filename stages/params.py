"""params.yaml, whole: every section, and the rules that span sections."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ..corpus.errors import SidelightError
from ..corpus.section import Section
from ..corpus.settings import CorpusSettings, PrepareSettings
from ..evaluation.settings import EvaluateSettings
from ..features import settings as features
from ..models.settings import ModelSettings
from ..training.settings import TrainSettings


class PresetState(Section):
    """What `sidelight preset` needs to undo itself. Values go by their dotted keys.

    `replaced` has the user's values that the preset replaced, and `edits` their changes to each
    other preset's values.
    """

    applied: str | None = None
    replaced: dict[str, Any] = Field(default_factory=dict)
    edits: dict[str, dict[str, Any]] = Field(default_factory=dict)


class Params(Section):
    version: Literal[1] = 1
    preset: str = "both"
    preset_state: PresetState = PresetState()
    corpus: CorpusSettings
    prepare: PrepareSettings = PrepareSettings()
    thumbnails: features.ThumbnailsSettings = features.ThumbnailsSettings()
    captions: features.CaptionsSettings = features.CaptionsSettings()
    regions: features.RegionsSettings = features.RegionsSettings()
    region_captions: features.RegionCaptionsSettings = features.RegionCaptionsSettings()
    grids: features.GridsSettings = features.GridsSettings()
    vit: features.VitSettings = features.VitSettings()
    caption_vectors: features.CaptionVectorsSettings = features.CaptionVectorsSettings()
    words: features.WordsSettings = features.WordsSettings()
    bank: features.BankSettings = features.BankSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    evaluate: EvaluateSettings = EvaluateSettings()

    def is_on(self, stage: str) -> bool:
        return getattr(self, stage).backend != "none"

    @model_validator(mode="after")
    def _preset_is_the_one_applied(self) -> Self:
        if self.preset_state.applied not in (None, self.preset):
            raise ValueError(
                f"preset is {self.preset}, but the values are {self.preset_state.applied}'s. "
                f"Run `sidelight preset {self.preset}`, which sets them"
            )
        return self

    @model_validator(mode="after")
    def _model_has_its_inputs(self) -> Self:
        model, on = self.model, self.is_on
        if model.fusion == "deha" and not on("grids"):
            raise ValueError("model.fusion is deha, which needs grids.backend. Change one of them")
        if model.fusion == "deha" and model.deha.global_contrast == "sagc" and not on("bank"):
            raise ValueError(
                "SAGC needs bank.backend. Switch it on, or set model.deha.global_contrast to plain"
            )
        crop_captions = model.vdain.captions == "all" and on("region_captions") and on("regions")
        captions = model.vdain.captions != "none" and (on("captions") or crop_captions)
        if model.prefix == "vdain" and not on("vit") and not (captions and on("caption_vectors")):
            raise ValueError(
                "model.prefix is vdain, which needs vit.backend, or captions with "
                "caption_vectors.backend. Switch one on, or set model.prefix to none"
            )
        if model.fusion_options and not model.outside_module:
            raise ValueError("model.fusion_options is only for a fusion of your own. Empty it")
        return self


def read_yaml(path: Path, *, keep_comments: bool = False) -> Any:
    try:
        return YAML(typ="rt" if keep_comments else "safe").load(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        raise SidelightError(
            f"There is no {path} here. Go to a project's folder, or make one with `sidelight init`."
        ) from None
    except (YAMLError, UnicodeDecodeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or error
        raise SidelightError(f"{place}: this is not YAML in UTF-8 ({problem}).") from None


def load_params(path: Path) -> Params:
    return check_params(read_yaml(path), path)


def check_params(values: Any, path: Path) -> Params:
    try:
        return Params.model_validate(values)
    except ValidationError as error:
        raise SidelightError("\n".join(_explain(e, path) for e in error.errors())) from None


def keys(section: type[BaseModel] = Params, prefix: str = "") -> Iterator[str]:
    """Every valid key, dotted, sections included."""
    for name, field in section.model_fields.items():
        yield prefix + name
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from keys(field.annotation, f"{prefix}{name}.")


def _explain(error: Mapping[str, Any], path: Path) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(key, list(keys()), n=1, cutoff=0)[0]
        return f"{path}: {key} is not a parameter. Did you mean {nearest}?"
    if key == "version":
        return (
            f"{path} has format version {error['input']}, and this Sidelight reads 1. Upgrade it."
        )
    if error["type"] == "value_error":
        return f"{path}: {error['ctx']['error']}."
    if error["type"] == "missing":
        return f"{path}: {key} is missing. Add it."
    if error["type"] == "string_pattern_mismatch":
        return f"{path}: {key} is {error['input']!r}. Use deha, none or my_module:MyFusion."
    return f"{path}: {key or 'the file'} is {error['input']!r:.60}. {error['msg']}."
