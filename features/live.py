"""The pipeline's extractors, run on new pictures for a trained model. Nothing goes to disk."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from PIL import Image

from ..corpus.hashing import digest
from .declaration import TextFeature
from .description import ImageDescription, describe
from .inputs import PictureInputs, gather_inputs
from .record import Extract, ImageInput, Record, text_record
from .spec import ExtractorSpec, Provenance, feature_of
from .weights import LOADING


@dataclass(frozen=True)
class NewPicture:
    """Its pixels, its imported caption, or both."""

    image: Image.Image | None = None
    caption: str | None = None


@dataclass(frozen=True)
class LiveFeatures:
    inputs: PictureInputs
    description: ImageDescription


class LiveExtractors:
    """Loads each extractor when it is first needed. Models that share `loaded` share extractors."""

    def __init__(
        self, provenance: Mapping[str, Provenance], device: str, loaded: dict[str, Extract]
    ) -> None:
        self._provenance, self._device, self._loaded = provenance, device, loaded
        self.features = {name: feature_of(name, entry) for name, entry in provenance.items()}
        # The crops' class names come again and again.
        self._record_of_text = lru_cache(1024)(lambda name, text: self._extractor(name)([text])[0])

    @property
    def takes_captions(self) -> bool:
        """Whether the model was trained on imported captions."""
        return any(feature.is_imported for feature in self.features.values())

    def needs_pixels(self, has_caption: bool) -> bool:
        return any(
            feature.needs_pixels or (feature.is_imported and not has_caption)
            for feature in self.features.values()
        )

    def __call__(self, pictures: Sequence[NewPicture]) -> list[LiveFeatures | None]:
        records: list[dict[str, Record]] = [{} for _ in pictures]
        for name, feature in self.features.items():
            waiting = []
            for known, picture in zip(records, pictures, strict=True):
                upstream = {source: known[source] for source in feature.reads if source in known}
                if feature.is_imported and picture.caption is not None:
                    known[name] = text_record([picture.caption])
                elif picture.image and not (
                    isinstance(feature, TextFeature) or feature.skips(upstream)
                ):
                    waiting.append((known, ImageInput(picture.image, upstream)))
            for start in range(0, len(waiting), feature.batch_size):
                targets, subjects = zip(*waiting[start : start + feature.batch_size], strict=True)
                for known, record in zip(targets, self._extractor(name)(subjects), strict=True):
                    known[name] = record
        return [
            LiveFeatures(gather_inputs(self.features, known, self._record_of_text), describe(known))
            if known
            else None
            for known in records
        ]

    def _extractor(self, name: str) -> Extract:
        key = digest([name, self._provenance[name]])
        if key not in self._loaded:
            with LOADING:
                if key not in self._loaded:
                    feature, revision = self.features[name], self._provenance[name]["revision"]
                    spec = ExtractorSpec.resolve(
                        name, feature.for_new_pictures(), revision, self._device
                    )
                    self._loaded[key] = partial(_one_at_a_time, threading.Lock(), spec.load())
        return self._loaded[key]


def _one_at_a_time(lock: Any, extract: Extract, subjects: Sequence[Any]) -> list[Record]:
    """transformers' tokenizers and generation keep state between calls."""
    with lock:
        return extract(list(subjects))
