"""`export --distill`: the posts that teach a smaller model, and the dev split that scores it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ..batching.pictures import PictureTable
from ..corpus.duplicates import normalised
from ..corpus.errors import SidelightError
from ..corpus.hashing import number_of
from ..corpus.picture_manifest import PictureKeys
from ..corpus.post import Post
from ..corpus.words import split_words
from ..evaluation.control import counts_by_task
from ..evaluation.scores import f1_of
from ..features.inputs import PictureInputs
from ..inference.model import Model
from ..inference.predictor import Predictor
from ..inference.requests import Request
from ..models.labels import scorable
from ..stages import layout
from ..training.distillation import distil
from .api import Extractor

log = logging.getLogger(__name__)

_MOST_HELD_OUT = 500


def project_split(model: Path, split: str) -> Path | None:
    """The file of the project that the model lies in, if it lies in one."""
    file = model.resolve().parent / layout.posts(split).relative_to(layout.ARTIFACTS)
    return file if model.resolve().name == layout.MODEL.name and file.exists() else None


class Distillation:
    """With no `dev`, a tenth of the posts is held out, and the teacher's answers are its labels."""

    def __init__(
        self,
        teacher: Model,
        requests: Sequence[Request],
        dev: Sequence[Request],
        held_out: Sequence[Post],
    ) -> None:
        self.teacher, self.is_labelled = teacher, bool(dev)
        self._extractor = Extractor(teacher, device=teacher.device.type)
        self._inputs: dict[str, PictureInputs] = {}
        if not dev:
            if not teacher.network.entities:
                raise SidelightError("This model finds relations only. Give --dev, to score it on.")
            by_chance = sorted(requests, key=lambda r: number_of(normalised(r.post.text)))
            dev = by_chance[: min(_MOST_HELD_OUT, len(requests) // 10 + 1)]
        posts = [request.post for request in dev]
        unseen = {normalised(post.text) for post in (*posts, *held_out)}
        self.requests = [
            request
            for request in requests
            if normalised(request.post.text) not in unseen and split_words(request.post.text)
        ]
        if not self.requests:
            raise SidelightError("No post is left to learn from, apart from those of dev and test.")
        log.info("Learning from %d of %d posts.", len(self.requests), len(requests))
        self.dev_keys = self._keys(dev)
        if self.is_labelled:
            self.dev = scorable(posts, posts, teacher.network.labels)
        else:
            found = self._predictor(teacher)(posts, self.dev_keys, relate_given=False)
            self.dev = [prediction.post for prediction in found]

    def teach(self, student: Model, epochs: int) -> None:
        network, keys = self.teacher.network, [()] * len(self.requests)
        if (network.prefix or network.settings.context) and not any(
            keys := self._keys(self.requests)
        ):
            raise SidelightError(
                "This model's encoder reads pictures, and none of the posts has one. Give posts "
                "that name their pictures, with --images or --captions."
            )
        words = (split_words(request.post.text) for request in self.requests)
        passages = list(map(student.passage, words, keys))

        def dev_scores() -> dict[str, float]:
            return {f"dev/{task}_f1": f1 for task, f1 in self.scores(student).items()}

        distil(student, self.teacher, passages, self._table(student), dev_scores, epochs)

    def scores(self, model: Model) -> dict[str, float]:
        """F1 on dev, by task."""
        predictions = self._predictor(model)(self.dev, self.dev_keys)
        return {task: f1_of(c) for task, c in counts_by_task(self.dev, predictions).items()}

    def _keys(self, requests: Sequence[Request]) -> list[PictureKeys]:
        keys = []
        for chunk in self._extractor.chunks(requests, lambda request: request):
            for pictures in self._extractor.features(chunk):
                self._inputs |= {key: found.inputs for key, found in pictures}
                keys.append(tuple(dict(pictures)))
        return keys

    def _table(self, model: Model) -> PictureTable:
        return PictureTable(self._inputs.__getitem__, model.network.widths, model.device)

    def _predictor(self, model: Model) -> Predictor:
        return Predictor(model, self._table(model))
