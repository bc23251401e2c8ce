"""How a feature is declared. Its stage, its stamp, live prediction and the model's inputs follow.

Nothing here imports torch, and a built-in declaration imports it only in `load`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from ..corpus.section import Section
from .record import Extract, Record, texts_of
from .weights import model_folder

# The lowest that an extractor may use. features/runtime.py picks what the machine has.
Precision = Literal["float32", "half", "int8"]


@dataclass(frozen=True)
class Input:
    """A field that the model is given: (items, width), or (items, layers, width).

    `scale` names a field (2, width) of low and step, where values are stored as low + step × field.
    """

    field: str
    scale: str | None = None


class Feature(Section):
    """A subclass's fields are its section of params.yaml, and its docstring describes its stage.

    Some fields have a fixed meaning: `backend: none` switches the feature off, `model` names
    weights that are found and pinned for `load`, and `precision` is the lowest that it may use.
    """

    # Raised with any change of results. It keys the cache, so that a comment redoes no work.
    # Without one, any edit of the declaration's source counts as such a change.
    version: ClassVar[int | None] = None
    # The features whose records the extractor is given, and which fields of them.
    reads: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    # What the model is given, as `inputs.pictures.NAME`.
    inputs: ClassVar[Mapping[str, Input]] = {}
    # The settings that can name a file or folder of the user's.
    paths: ClassVar[tuple[str, ...]] = ("model",)
    batch_size: ClassVar[int] = 16

    def load(self, weights: Any, device: Any) -> Extract:
        """The function from `ImageInput`s to their records. With no weights, both are None."""
        raise NotImplementedError

    @property
    def is_on(self) -> bool:
        return getattr(self, "backend", None) != "none"

    @property
    def needs_pixels(self) -> bool:
        return True

    @property
    def is_imported(self) -> bool:
        """Whether its records come from a file of the user's, and not from a model."""
        return False

    def skips(self, features: Mapping[str, Record]) -> bool:
        """Whether a picture gets no record, given the records that the extractor reads."""
        return False

    def find_weights(self, name: str, revision: str | None) -> Path | None:
        model = getattr(self, "model", None)
        return model_folder(model, f"{name}.model", revision) if model else None

    def for_new_pictures(self) -> Self:
        """The settings that prediction runs."""
        return self


class TextFeature(Feature):
    """Has a record for each distinct text of the features that it reads. `load`'s function takes
    those texts, and the model is given (texts, tokens, width) per picture.
    """

    @property
    def needs_pixels(self) -> bool:
        return False

    def texts(self, features: Mapping[str, Record]) -> list[str]:
        """One picture's. The first keeps its position even where it is absent."""
        first, *rest = (texts_of(features.get(name)) for name in self.reads)
        return [*(first or [""]), *chain.from_iterable(rest)]
