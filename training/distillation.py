"""A shallower encoder learns to give the states of a trained one, so it needs no labels.

The fusion and the heads stay as they are.
"""

import tempfile
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..batching.passages import Passage
from ..batching.pictures import PictureTable
from ..corpus.errors import SidelightError
from ..inference.model import Model
from ..models.encoder import PackedEncoder
from ..models.frozen import reusing_states
from ..models.inputs import Batch
from ..models.masks import masked_average, masked_mean
from ..models.network import Network
from .checkpoints import Checkpoint
from .examples import Example
from .loop import Figures, Trainer
from .settings import TrainSettings

_TEMPERATURE = 2.0


class Imitation(nn.Module):
    """The squared error of the words' states, as a share of their variance; and the divergence of
    the tags' softened probabilities (Hinton et al. 2015).
    """

    def __init__(self, student: Network, teacher: Network) -> None:
        super().__init__()
        self.student, self.teacher = student, teacher.eval()

    def forward(self, batch: Batch, *_: object) -> dict[str, Tensor]:
        teacher, mask = self.teacher, batch.mask
        with torch.no_grad():
            prefix = teacher.prefix(teacher.centring(batch.pictures)) if teacher.prefix else None
            wanted = teacher.encoder(batch, prefix)
            mean = masked_mean(wanted.flatten(0, 1), mask.flatten())
            # Alike words, as in a batch of one word, must not make the loss explode.
            variance = masked_average((wanted - mean).square().mean(dim=-1), mask).clamp(min=1e-3)
        states = self.student.encoder(batch, prefix)
        loss = masked_average((states - wanted).square().mean(dim=-1), mask) / variance
        if head := self.student.entities:
            ours, theirs = ((head(s) / _TEMPERATURE).log_softmax(dim=-1) for s in (states, wanted))
            divergence = F.kl_div(ours, theirs, reduction="none", log_target=True).sum(dim=-1)
            loss = loss + _TEMPERATURE**2 * masked_average(divergence, mask)
        return {"train/loss": loss}


def student_of(teacher: Model, layers: int | None) -> Model:
    """A copy with the lowest layers, under those that have a prefix. By default 40% in all."""
    network = teacher.network
    if any(head.added_tokens for head in network.heads.values()):
        raise SidelightError(
            "A model whose relation head is `markers` cannot be distilled. Leave --distill out."
        )
    depth, below = network.encoder.layers, network.layers_below_prefix
    if (fewest := depth - below + 1) >= depth:
        raise SidelightError(
            "This model has no layer to spare: its lowest stays, and so does each with a prefix. "
            "Leave --distill out."
        )
    layers = layers or max(fewest, round(0.4 * depth))
    if not fewest <= layers < depth:
        raise SidelightError(f"--layers is {layers}. For this model, give {fewest} to {depth - 1}.")
    student = deepcopy(network).requires_grad_(False)
    assert isinstance(student.encoder, PackedEncoder)
    student.encoder.requires_grad_().drop_layers(slice(below - (depth - layers), below))
    return replace(teacher, network=student)


def distil(
    student: Model,
    teacher: Model,
    passages: Sequence[Passage],
    pictures: PictureTable,
    dev_scores: Callable[[], Figures],
    epochs: int,
) -> None:
    """Leaves the student at its best epoch on dev."""
    settings = TrainSettings(
        epochs=epochs,
        learning_rate=3e-4,
        adversarial=0,
        sparse_backward=0,
        picture_dropout=0,
        cuda_graphs=False,
    )
    network, examples = teacher.network, [Example(passage, "") for passage in passages]
    objective = Imitation(student.network, network)
    trainer = Trainer(student, examples, pictures, None, settings, objective)
    with (
        tempfile.TemporaryDirectory() as scratch,
        reusing_states(network.encoder, network.layers_below_prefix),
    ):
        trainer.fit(dev_scores, lambda _: None, Checkpoint(Path(scratch, "checkpoint"), str))
