"""params.yaml, whole: every section, and the rules that span sections."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, create_model, model_validator

from ..corpus.errors import SidelightError
from ..corpus.section import Section
from ..corpus.settings import CorpusSettings, PrepareSettings
from ..evaluation.settings import EvaluateSettings
from ..features.declaration import Feature
from ..features.registry import BUILT_IN, declaration_of
from ..features.settings import BankSettings, PluginSettings, WordsSettings
from ..models.settings import ModelSettings
from ..training.settings import TrainSettings
from .yaml_files import read_yaml

VERSION = 2
UPGRADE = "This project was made by an earlier Sidelight. Run `sidelight upgrade` in its folder."


class PresetState(Section):
    """What `sidelight preset` needs to undo itself. Values go by their dotted keys.

    `replaced` has the user's values that the preset replaced, and `edits` their changes to each
    other preset's values.
    """

    applied: str | None = None
    replaced: dict[str, Any] = Field(default_factory=dict)
    edits: dict[str, dict[str, Any]] = Field(default_factory=dict)


_SECTIONS: dict[str, Any] = {name: (feature, feature()) for name, feature in BUILT_IN.items()}
_BuiltInSections: Any = create_model("BuiltInSections", __base__=Section, **_SECTIONS)


class Params(_BuiltInSections):
    version: Literal[2] = VERSION
    preset: str = "both"
    preset_state: PresetState = PresetState()
    corpus: CorpusSettings
    prepare: PrepareSettings = PrepareSettings()
    features: dict[str, PluginSettings] = Field(default_factory=dict)
    words: WordsSettings = WordsSettings()
    bank: BankSettings = BankSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    evaluate: EvaluateSettings = EvaluateSettings()

    @property
    def feature_names(self) -> list[str]:
        return [*BUILT_IN, *self.features]

    @property
    def has_plugins(self) -> bool:
        """Naming one in the project's own params.yaml is consent to run it."""
        return bool(self.model.plugin_module or self.features)

    @property
    def summary(self) -> str:
        """For the report, which may be shared, and so names no folder."""
        files = (PurePath(file).name for file in self.corpus.files("train").values())
        corpus = self.corpus.name or ", ".join(files)
        return f"Corpus {corpus}, preset {self.preset}, seed {self.train.seed}."

    def feature(self, name: str) -> Feature:
        if name in BUILT_IN:
            return getattr(self, name)
        section = self.features[name]
        declaration = declaration_of(name, section.extractor)
        try:
            return declaration.model_validate_json(json.dumps(section.model_extra, default=str))
        except ValidationError as error:
            known = keys(declaration, f"features.{name}.")
            raise _refusal(error, Path("params.yaml"), list(known), ("features", name)) from None

    def is_on(self, stage: str) -> bool:
        return stage in self.features or getattr(self, stage).backend != "none"

    @model_validator(mode="after")
    def _plugins_have_new_names(self) -> Self:
        for name in self.features:
            if name in {*type(self).model_fields, "sources"} or not re.fullmatch(
                r"[a-z]\w*", name, re.ASCII
            ):
                raise ValueError(
                    f"features.{name} needs another name: a word in lower case that is no stage's"
                )
        return self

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
        if (stage := {"deha": "grids", "gated": "embeddings"}.get(model.fusion)) and not on(stage):
            raise ValueError(
                f"model.fusion is {model.fusion}, which needs {stage}.backend. Change one of them"
            )
        if model.fusion == "deha" and model.deha.scene == "embedding" and not on("embeddings"):
            raise ValueError(
                "model.deha.scene is embedding, which needs embeddings.backend. Switch it on, or "
                "set model.deha.scene to resnet"
            )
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
        for name in model.context:
            if not on(name) or (name == "region_captions" and not on("regions")):
                raise ValueError(
                    f"model.context has {name}, which is switched off. Change one of them"
                )
        if model.fusion_options and not model.plugin_module:
            raise ValueError("model.fusion_options is only for a fusion of your own. Empty it")
        return self


def load_params(path: Path) -> Params:
    return check_params(read_yaml(path), path)


def check_params(values: Any, path: Path) -> Params:
    if isinstance(values, Mapping) and values.get("version", 1) == 1:
        raise SidelightError(UPGRADE)
    try:
        return Params.model_validate(values)
    except ValidationError as error:
        raise _refusal(error, path, list(keys())) from None


def keys(section: type[BaseModel] = Params, prefix: str = "") -> Iterator[str]:
    """Every valid key, dotted, sections included."""
    for name, field in section.model_fields.items():
        yield prefix + name
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from keys(field.annotation, f"{prefix}{name}.")


def _refusal(
    error: ValidationError, path: Path, known: list[str], section: tuple[str, ...] = ()
) -> SidelightError:
    problems = (
        _explain(e, ".".join(map(str, section + e["loc"])), path, known) for e in error.errors()
    )
    return SidelightError("\n".join(problems))


def _explain(error: Mapping[str, Any], key: str, path: Path, known: list[str]) -> str:
    if error["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)
        return " ".join(
            [f"{path}: {key} is not a parameter.", *map("Did you mean {}?".format, nearest)]
        )
    if key == "version":
        return f"{path} has format version {error['input']}, not {VERSION}. Upgrade Sidelight."
    if error["type"] == "value_error":
        return f"{path}: {error['ctx']['error']}."
    if error["type"] == "missing":
        return f"{path}: {key} is missing. Add it."
    if error["type"] == "string_pattern_mismatch":
        choices = (
            "deha, gated, none or my_module:MyFusion"
            if key == "model.fusion"
            else "my_module:MyFeature"
        )
        return f"{path}: {key} is {error['input']!r}. Use {choices}."
    return f"{path}: {key or 'the file'} is {error['input']!r:.60}. {error['msg']}."
