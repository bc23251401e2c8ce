"""A model with its extractors, at work on new posts."""

import hashlib
from collections.abc import Sequence

from ..batching.pictures import PictureTable
from ..corpus.post import Post
from ..features.extractors.ocr import Ocr
from ..features.live import LiveExtractors, LiveFeatures, NewPicture
from ..features.record import Extract
from ..features.spec import ExtractorSpec
from .interruption import make_interruptible
from .model import Model
from .predictor import Prediction, Predictor

# Reposts share pictures, and they tend to come close together.
_PICTURES_REMEMBERED = 64
# Of one post: each of its pictures that the model can use, with a hash of its content.
PostFeatures = list[tuple[str, LiveFeatures]]


class LiveModel:
    def __init__(
        self, model: Model, device: str, loaded: dict[str, Extract], *, ocr: bool = False
    ) -> None:
        """With `ocr`, it reads the pictures' text even if the model was trained without."""
        provenance = dict(model.extractors)
        if ocr:
            provenance.setdefault("ocr", ExtractorSpec("ocr", Ocr()).provenance)
        self.model, self.extractors = model, LiveExtractors(provenance, device, loaded)
        make_interruptible(model.network)
        self._recent: dict[str, LiveFeatures | None] = {}

    def features(self, posts: Sequence[Sequence[NewPicture]]) -> list[PostFeatures]:
        keyed = [[(_key(p), p) for p in pictures if self.extractors.features] for pictures in posts]
        recent = self._recent  # Another thread may replace it meanwhile.
        new = {key: p for pictures in keyed for key, p in pictures if key not in recent}
        known = recent | dict(zip(new, self.extractors(list(new.values())), strict=True))
        self._recent = dict(list(known.items())[-_PICTURES_REMEMBERED:])
        return [
            [(key, found) for key, _ in pictures if (found := known[key])] for pictures in keyed
        ]

    def predict(
        self, posts: Sequence[Post], features: Sequence[PostFeatures], *, find: bool
    ) -> list[Prediction]:
        """With `find`, the model's own entities; otherwise the relations among the posts' own."""
        inputs = {key: found.inputs for pictures in features for key, found in pictures}
        table = PictureTable(inputs.__getitem__, self.model.network.widths, self.model.device)
        keys = [tuple(dict(pictures)) for pictures in features]
        return Predictor(self.model, table)(posts, keys, find=find, relate_given=not find)


def _key(picture: NewPicture) -> str:
    image = picture.image
    return repr(
        (image and (image.size, hashlib.sha256(image.tobytes()).hexdigest()), picture.caption)
    )
