"""The training loop, which keeps the epoch that is best on dev."""

import logging
import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from tqdm import tqdm

from ..batching.examples import Example, collate_supervision, collate_targets
from ..batching.model import Model
from ..batching.pictures import PictureTable
from ..corpus.errors import SidelightError
from ..models.inputs import Neighbours
from .optimiser import make_optimiser
from .settings import TrainSettings

log = logging.getLogger(__name__)

Figures = dict[str, float]
# Reading a loss makes the host wait for a GPU, so it is read only now and then.
_STEPS_BETWEEN_CHECKS = 10


def batches_by_length(
    lengths: Sequence[int], size: int, generator: random.Random
) -> list[list[int]]:
    """Batches of like length in random order. The noise makes them differ from epoch to epoch."""
    noisy = [length * generator.uniform(0.7, 1.3) for length in lengths]
    order = sorted(range(len(lengths)), key=lambda place: noisy[place])
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    generator.shuffle(batches)
    return batches


class Trainer:
    def __init__(
        self,
        model: Model,
        examples: Sequence[Example],
        pictures: PictureTable,
        bank: Neighbours | None,
        settings: TrainSettings,
    ) -> None:
        self.model, self.examples, self.pictures, self.bank = model, examples, pictures, bank
        self.settings = settings
        self.steps = settings.epochs * math.ceil(len(examples) / settings.batch_size)
        self.schedule = make_optimiser(model.network, settings, self.steps)

    def fit(self, dev_scores: Callable[[], Figures], record: Callable[[int, Figures], None]) -> int:
        """Train, leave the network at its best epoch, and return that epoch, counted from 1."""
        network, settings = self.model.network, self.settings
        best_epoch, best_score, best_state = 0, -1.0, {}
        with tqdm(total=self.steps, unit="step", mininterval=2, smoothing=0.02) as bar:
            for epoch in range(1, settings.epochs + 1):
                bar.set_description(f"epoch {epoch}/{settings.epochs}", refresh=False)
                figures = self.run_epoch(epoch, bar.update)
                if epoch >= min(settings.evaluate_from, settings.epochs):
                    scores = dev_scores()
                    figures |= scores
                    # A tie goes to the later epoch, which has settled further.
                    if (mean := sum(scores.values()) / len(scores)) >= best_score:
                        best_epoch, best_score = epoch, mean
                        state = network.state_dict().items()
                        best_state = {name: value.to("cpu", copy=True) for name, value in state}
                bar.clear()
                log.info(
                    "epoch %d: %s", epoch, ", ".join(f"{k} {v:.4g}" for k, v in figures.items())
                )
                record(epoch, figures)
        network.load_state_dict(best_state)
        return best_epoch

    def run_epoch(self, epoch: int, advance: Callable[[], object]) -> Figures:
        generator = random.Random(f"{self.settings.seed} {epoch}")
        lengths = [example.passage.tokens for example in self.examples]
        batches = batches_by_length(lengths, self.settings.batch_size, generator)
        totals: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=self.model.device))
        self.model.network.train()
        for number, places in enumerate(batches, start=1):
            examples = [self._perhaps_blind(self.examples[p], generator) for p in places]
            for name, value in self.step(examples).items():
                totals[name] += value
            due = number % _STEPS_BETWEEN_CHECKS == 0 or number == len(batches)
            if due and not (totals["train/loss"] + totals["train/gradient_norm"]).isfinite():
                raise SidelightError(
                    f"The loss stopped being a number in epoch {epoch}. Lower train.learning_rate."
                )
            advance()
        return {
            name: total.item() / (len(batches) if name.startswith("train/") else 1)
            for name, total in totals.items()
        }

    def step(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        network, device = self.model.network, self.model.device
        losses = network.losses(
            self.model.collate([example.passage for example in examples], self.pictures),
            collate_targets(examples, device),
            collate_supervision(examples, self.bank, device),
        )
        loss = torch.stack(list(losses.parts.values())).sum()
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(network.parameters(), self.settings.max_gradient_norm)
        self.schedule.optimizer.step()
        self.schedule.optimizer.zero_grad()
        self.schedule.step()
        return (
            {"train/loss": loss.detach(), "train/gradient_norm": norm}
            | {f"train/{name}_loss": part.detach() for name, part in losses.parts.items()}
            | {f"mined/{name}": count for name, count in losses.counts.items()}
        )

    def _perhaps_blind(self, example: Example, generator: random.Random) -> Example:
        if generator.random() >= self.settings.picture_dropout:
            return example
        return replace(example, passage=replace(example.passage, picture=None))
