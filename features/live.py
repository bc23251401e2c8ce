"""The pipeline's extractors, run on new pictures for a trained model. Nothing goes to disk."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from PIL import Image

from ..corpus.errors import SidelightError
from ..corpus.files import digest
from .extractors import EXTRACTORS, Recipe
from .record import Extract, Record, View, label_captions, text_record
from .visuals import Sighting, Visuals, assemble, describe
from .weights import LOADING

_PICTURE_STAGES = ("captions", "regions", "region_captions", "grids", "vit")


@dataclass(frozen=True)
class Shown:
    """What comes with a post."""

    picture: Image.Image | None = None
    caption: str | None = None


@dataclass(frozen=True)
class Seen:
    visuals: Visuals
    sighting: Sighting


class LiveExtractors:
    """Loads each extractor when it is first needed. Models that share `loaded` share extractors."""

    def __init__(
        self, origins: Mapping[str, dict[str, Any]], device: str, loaded: dict[str, Extract]
    ) -> None:
        self.origins, self._device, self._loaded = origins, device, loaded
        # The crops' class names come again and again.
        self._vectors = lru_cache(maxsize=1024)(self._caption_vectors)
        for stage, origin in origins.items():
            if origin["version"] != EXTRACTORS[stage].settings.version:
                raise SidelightError(
                    f"The model was trained on version {origin['version']} of the {stage} "
                    "extractor, which this Sidelight does not have. Run `dvc repro` to retrain it."
                )

    @property
    def takes_captions(self) -> bool:
        """Whether the model was trained on imported captions."""
        return self._backend("captions") == "file"

    def needs_pixels(self, has_caption: bool) -> bool:
        stages = self.origins.keys() & set(_PICTURE_STAGES)
        return bool(stages - {"captions"} if has_caption and self.takes_captions else stages)

    def __call__(self, shown: Sequence[Shown]) -> list[Seen | None]:
        records: list[dict[str, Record]] = [{} for _ in shown]
        for own, item in zip(records, shown, strict=True):
            if item.caption is not None and self.takes_captions:
                own["captions"] = text_record([item.caption])
        for stage in (stage for stage in _PICTURE_STAGES if stage in self.origins):
            waiting = [
                (own, item.picture)
                for own, item in zip(records, shown, strict=True)
                if item.picture is not None and stage not in own
            ]
            size = EXTRACTORS[stage].batch_size
            for batch in (waiting[start : start + size] for start in range(0, len(waiting), size)):
                for (own, _), record in zip(batch, self._extract(stage, batch), strict=True):
                    own[stage] = record
        return [
            Seen(assemble(own, self._vectors), describe(own)) if own else None for own in records
        ]

    def _extract(
        self, stage: str, batch: list[tuple[dict[str, Record], Image.Image]]
    ) -> list[Record]:
        if self._backend(stage) == "label":
            return [label_captions(own["regions"]) for own, _ in batch]
        return self._extractor(stage)(
            [View.of(picture, own.get("regions")) for own, picture in batch]
        )

    def _caption_vectors(self, caption: str) -> Record | None:
        if "caption_vectors" not in self.origins:
            return None
        return self._extractor("caption_vectors")([caption])[0]

    def _backend(self, stage: str) -> str | None:
        return self.origins[stage]["settings"]["backend"] if stage in self.origins else None

    def _extractor(self, stage: str) -> Extract:
        origin = self.origins[stage]
        if self._backend(stage) == "file":
            # A new picture has no line in the file, so `captions.model` describes it.
            settings = origin["settings"] | {"backend": "transformers", "file": None}
            origin = origin | {"settings": settings}
        key = digest([stage, origin])
        if key not in self._loaded:
            with LOADING:
                if key not in self._loaded:
                    extract = Recipe.from_origin(stage, origin, self._device).load()
                    self._loaded[key] = partial(_alone, threading.Lock(), extract)
        return self._loaded[key]


def _alone(lock: Any, extract: Extract, subjects: Sequence[Any]) -> list[Record]:
    """transformers' tokenizers and generation keep state between calls."""
    with lock:
        return extract(subjects)
