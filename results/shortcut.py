"""What a model that is blind to a pair's order would score if it took MNRE's hint."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from sidelight.batching.pictures import PictureTable
from sidelight.corpus.post import UNRELATED, Post
from sidelight.evaluation.scores import direction_given
from sidelight.inference.model import Model
from sidelight.inference.predictor import Predictor


class _Hinted(Predictor):
    """An unrelated pair is given backwards as often as in train, and not half of the time."""

    backward: float

    def _by_direction(self, *arguments: list) -> Tensor:
        probabilities = super()._by_direction(*arguments)
        probabilities[..., 0] *= 2 * torch.tensor([1 - self.backward, self.backward])
        return probabilities


def f1_with_shortcut(folder: Path, train: Sequence[Post], posts: Sequence[Post]) -> float:
    backward = [
        post.entities[relation.head].span > post.entities[relation.tail].span
        for post in train
        for relation in post.relations
        if relation.label == UNRELATED
    ]
    model = Model.load(folder, torch.device("cpu")).packed()
    predictor = _Hinted(model, PictureTable(lambda _: None, model.network.widths, model.device))
    predictor.backward = sum(backward) / len(backward)
    predictions = predictor(posts, [()] * len(posts))
    return direction_given(posts, [prediction.directed for prediction in predictions])[1]
