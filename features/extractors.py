"""From a stage's settings to its extractor. The pipeline and prediction both come through here."""

from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..corpus.errors import SidelightError
from ..corpus.files import without_place
from . import settings as sections
from .record import Extract, Record
from .weights import LOADING, model_folder, own_weights, revision_of


@dataclass(frozen=True)
class _Kind:
    settings: type[sections.ExtractorSettings]
    module: str
    batch_size: int = 16


# Each module has `load(settings, weights)`, and is imported only when there is work for it.
EXTRACTORS = {
    "thumbnails": _Kind(sections.ThumbnailsSettings, "thumbnails"),
    "captions": _Kind(sections.CaptionsSettings, "captions"),
    "regions": _Kind(sections.RegionsSettings, "regions"),
    "region_captions": _Kind(sections.RegionCaptionsSettings, "captions"),
    "grids": _Kind(sections.GridsSettings, "grids"),
    "vit": _Kind(sections.VitSettings, "vit"),
    "caption_vectors": _Kind(sections.CaptionVectorsSettings, "caption_vectors", batch_size=256),
}
_WITHOUT_WEIGHTS = {"none", "file", "label", "pillow"}


@dataclass(frozen=True)
class Recipe:
    """An extractor that is settled down to its weights' revision, but not loaded yet.

    `precision` is the one that it uses on its device, once that is known.
    """

    stage: str
    settings: Any
    weights: Path | None
    revision: str | None
    device: str = "auto"
    precision: str | None = None

    @classmethod
    def resolve(
        cls, stage: str, settings: Any, revision: str | None = None, device: str = "auto"
    ) -> "Recipe":
        """Find the weights, downloading them if need be. With `revision`, only that one will do."""
        if settings.backend in _WITHOUT_WEIGHTS:
            # With imported captions, prediction must still find the user's own captioner.
            own = Path(settings.model).expanduser() if settings.backend == "file" else None
            return cls(stage, settings, None, revision_of(own) if own and own.is_dir() else None)
        if known := own_weights(revision):
            weights = known
        elif settings.backend in ("torchvision", "detectron2"):
            weights = import_module(f".detectors.{settings.backend}", __package__).find(settings)
        else:
            weights = model_folder(settings.model, f"{stage}.model", revision)
        found = revision_of(weights)
        if revision not in (None, found):
            raise SidelightError(
                f"{weights} is not the {stage} model that the features were made with. "
                "Put those weights back, or run `dvc repro` to train on the new ones."
            )
        return cls(stage, settings, weights, found, device)

    @classmethod
    def from_origin(cls, stage: str, origin: dict[str, Any], device: str = "auto") -> "Recipe":
        """The very extractor that wrote a feature file."""
        settings = EXTRACTORS[stage].settings.model_validate(origin["settings"])
        return cls.resolve(stage, settings, origin["revision"], device)

    @property
    def origin(self) -> dict[str, Any]:
        """What a feature file or a model records about its extractor."""
        settings = self.settings.model_dump()
        for key in ("model", "weights"):
            if settings.get(key):
                settings[key] = without_place(settings[key])
        if settings.get("file"):
            settings["file"] = Path(settings["file"]).name
        origin = {"version": self.settings.version, "revision": self.revision, "settings": settings}
        return origin | ({"precision": self.precision} if self.precision else {})

    def on_this_machine(self) -> "Recipe":
        if self.weights is None:
            return self
        from .pretrained import choose_device
        from .runtime import Runtime

        runtime = Runtime.of(self.settings.precision, choose_device(self.device))
        return replace(self, precision=runtime.precision)

    @property
    def identity(self) -> dict[str, Any]:
        """What the results depend on. The revision stands for the weights, wherever they lie."""
        places = {"weights"} if self.weights and self.weights.is_file() else {"model"}
        return self.origin | {"settings": self.settings.model_dump(exclude=places)}

    @property
    def batch_size(self) -> int:
        return EXTRACTORS[self.stage].batch_size

    def load(self) -> Extract:
        with LOADING:
            module, device = import_module(f".{EXTRACTORS[self.stage].module}", __package__), None
            if self.weights:
                from .pretrained import choose_device

                device = choose_device(self.device)
            extract: Extract = module.load(self.settings, self.weights, device)
        return lambda subjects: [self._finite(record) for record in extract(subjects)]

    def _finite(self, record: Record) -> Record:
        if not all(np.isfinite(own).all() for own in record.values() if own.dtype.kind == "f"):
            raise SidelightError(
                f"{self.weights} gives {self.stage} features that are not numbers, or too large "
                "for half precision. Check that these are trained weights, or set "
                f"{self.stage}.precision to float32."
            )
        return record
