"""From a feature's settings to its extractor. The pipeline and prediction both use this."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..corpus.errors import SidelightError
from ..corpus.hashing import digest
from ..corpus.paths import without_folder
from ..corpus.plugins import plugin_files
from ..corpus.source_code import hash_sources
from .declaration import Feature, TextFeature
from .record import Extract, Record
from .registry import declaration_of, plugin_name
from .weights import LOADING, local_weights, revision_of

Provenance = dict[str, Any]


@dataclass(frozen=True)
class ExtractorSpec:
    """An extractor that is settled down to its weights' revision, but not loaded yet.

    `precision` is the one that it uses on its device, once that is known.
    """

    name: str
    feature: Feature
    weights: Path | None = None
    revision: str | None = None
    device: str = "auto"
    precision: str | None = None

    @classmethod
    def resolve(
        cls, name: str, feature: Feature, revision: str | None = None, device: str = "auto"
    ) -> "ExtractorSpec":
        """Find the weights, downloading them if need be. With `revision`, only that one will do."""
        if not (feature.needs_pixels or isinstance(feature, TextFeature)):
            # With imported captions, prediction must still find the user's own captioner.
            folder = Path(getattr(feature, "model", "")).expanduser()
            is_local = feature.is_imported and folder.is_dir()
            return cls(name, feature, revision=revision_of(folder) if is_local else None)
        weights = local_weights(revision) or feature.find_weights(name, revision)
        found = weights and revision_of(weights)
        if revision not in (None, found):
            raise SidelightError(
                f"{weights} is not the {name} model that the features were made with. "
                "Put those weights back, or run `dvc repro` to train on the new ones."
            )
        return cls(name, feature, weights, found, device)

    @property
    def provenance(self) -> Provenance:
        """What a feature store or a model records about its extractor."""
        settings = self.feature.model_dump(mode="json")
        for key in filter(settings.get, self.feature.paths):
            settings[key] = (
                Path(settings[key]).name if key == "file" else without_folder(settings[key])
            )
        known = {"extractor": plugin_name(self.feature), "precision": self.precision}
        return {
            "version": version_of(self.feature),
            "revision": self.revision,
            "settings": settings,
        } | {key: value for key, value in known.items() if value}

    @property
    def cache_key(self) -> str:
        """Of what the results depend on. The revision stands for the weights, wherever they lie."""
        path = {"weights"} if self.weights and self.weights.is_file() else {"model"}
        settings = self.feature.model_dump(mode="json", exclude=path)
        return f"{self.name}-{digest(self.provenance | {'settings': settings})[:20]}"

    @property
    def batch_size(self) -> int:
        """Half precision means a GPU, which takes more."""
        return self.feature.batch_size * (4 if self.precision == "half" else 1)

    def on_this_machine(self) -> "ExtractorSpec":
        if not (self.weights and (lowest := getattr(self.feature, "precision", None))):
            return self
        from .pretrained import choose_device
        from .runtime import Runtime

        return replace(self, precision=Runtime.of(lowest, choose_device(self.device)).precision)

    def load(self) -> Extract:
        with LOADING:
            device = None
            if self.weights:
                from .pretrained import choose_device

                device = choose_device(self.device)
            extract = self.feature.load(self.weights, device)
        return lambda subjects: self._checked(extract(subjects), len(subjects))

    def _checked(self, records: Iterable[Record], count: int) -> list[Record]:
        records = list(records)
        fields = [wanted.field for wanted in self.feature.inputs.values()]
        if len(records) != count or not all(_is_record(record, fields) for record in records):
            raise SidelightError(
                f"The {self.name} extractor must return a list with one dict of NumPy arrays per "
                f"picture, in which {', '.join(fields)} has the shape (items, width) or "
                "(items, layers, width)."
            )
        arrays = (array for record in records for array in record.values())
        if not all(np.isfinite(array).all() for array in arrays if array.dtype.kind == "f"):
            raise SidelightError(
                f"{self.weights or 'The extractor'} gives {self.name} features that are not "
                "numbers, or too large for half precision. Check that these are trained weights, "
                "or use float32."
            )
        return records


def version_of(feature: Feature) -> int | str:
    if feature.version is not None:
        return feature.version
    return hash_sources(plugin_files(plugin_name(feature) or "", "The feature"))


def feature_of(name: str, provenance: Provenance) -> Feature:
    """The very feature that a model was trained on. If it is a plugin, this runs its code."""
    plugin = provenance.get("extractor")
    declaration = declaration_of(name, plugin)
    if version_of(declaration.model_construct()) != provenance["version"]:
        raise SidelightError(
            f"The model was trained on another version of {plugin or f'the {name} extractor'}. "
            "Put that version back, or run `dvc repro` to retrain it."
        )
    return declaration.model_validate_json(json.dumps(provenance["settings"]))


def _is_record(record: object, fields: Sequence[str]) -> bool:
    return (
        isinstance(record, dict)
        and all(
            isinstance(a, np.ndarray) and a.ndim and a.dtype.kind in "biufU"
            for a in record.values()
        )
        and all(field in record and record[field].ndim in (2, 3) for field in fields)
    )
