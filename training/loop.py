"""The training loop, which keeps the epoch that is best on dev."""

import logging
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from tqdm import tqdm

from ..batching.pictures import PictureTable
from ..corpus.errors import SidelightError
from ..corpus.hashing import number_of
from ..corpus.picture_manifest import PictureKeys
from ..features.bank import Bank
from ..inference.model import Model
from ..models.distributed import worker_count
from .checkpoints import Checkpoint, Progress
from .distributed import rank
from .examples import Example
from .rows import UsedRows
from .settings import TrainSettings
from .step import Stepper

log = logging.getLogger(__name__)

Figures = dict[str, float]
# Reading a loss makes the host wait for a GPU, so it is read only now and then.
_STEPS_BETWEEN_CHECKS = 10


def batches_by_length(
    lengths: Sequence[int], size: int, generator: random.Random
) -> list[list[int]]:
    """Batches of like length in random order. The noise makes them differ from epoch to epoch."""
    noisy = [length * generator.uniform(0.7, 1.3) for length in lengths]
    order = sorted(range(len(lengths)), key=lambda index: noisy[index])
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    generator.shuffle(batches)
    return batches


class Trainer:
    def __init__(
        self,
        model: Model,
        examples: Sequence[Example],
        pictures: PictureTable,
        bank: Bank | None,
        settings: TrainSettings,
        objective: nn.Module | None = None,
    ) -> None:
        self.model, self.examples, self.settings = model, examples, settings
        self.steps = settings.epochs * math.ceil(len(examples) / settings.batch_size)
        transformer, tokenizer = model.network.encoder.transformer, model.tokenizer
        ids = {
            token for example in examples for word in example.passage.token_ids for token in word
        }
        self.rows = UsedRows(
            transformer.get_input_embeddings(), {*ids, tokenizer.first, tokenizer.last}
        )
        transformer.set_input_embeddings(self.rows)
        self.step = Stepper(model, pictures, bank, settings, self.steps, objective)

    def fit(
        self,
        dev_scores: Callable[[], Figures],
        record: Callable[[Figures], None],
        checkpoint: Checkpoint,
    ) -> Progress:
        """Train, and leave the network at its best epoch."""
        network, settings = self.model.network, self.settings
        progress = checkpoint.restore(network, self.step.schedule)
        for figures in progress.history:
            record(figures)
        first = rank() == 0
        self.cache_frozen_states()
        with tqdm(
            total=self.steps,
            initial=progress.step,
            unit="step",
            mininterval=2,
            smoothing=0.02,
            disable=not first,
        ) as bar:
            for epoch in range(len(progress.history) + 1, settings.epochs + 1):
                bar.set_description(f"epoch {epoch}/{settings.epochs}", refresh=False)
                network.train()
                batches = self.batches(epoch)
                left = batches[progress.step - (epoch - 1) * len(batches) :]
                for examples in self.step.pictures.reading_ahead(left, _pictures_of):
                    # So a checkpoint needs no random state, whatever the number of workers.
                    torch.manual_seed(number_of([settings.seed, progress.step, rank()]))
                    for name, value in self.step(examples).items():
                        progress.totals[name] = progress.totals.get(name, 0) + value
                    progress.step += 1
                    bar.update()
                    if progress.step % _STEPS_BETWEEN_CHECKS == 0 or examples is batches[-1]:
                        _check_finite(progress.totals, epoch)
                        if first:
                            checkpoint.save_if_due(progress, network, self.step.schedule)
                figures = self._end_epoch(epoch, len(batches), progress, dev_scores)
                bar.clear()
                log.info(
                    "epoch %d: %s", epoch, ", ".join(f"{k} {v:.4g}" for k, v in figures.items())
                )
                progress.history.append({"epoch": epoch, **figures})
                record(progress.history[-1])
        if first:
            network.load_state_dict(progress.best_state)
        network.encoder.transformer.set_input_embeddings(self.rows.whole())
        if self.step.frozen:
            self.step.frozen.encoder.frozen = None
        return progress

    def batches(self, epoch: int) -> list[list[Example]]:
        """The same for one seed and epoch, so that a run can carry on in the middle of one."""
        generator = random.Random(f"{self.settings.seed} {epoch}")
        lengths = [example.passage.tokens for example in self.examples]
        return [
            [self._with_modality_dropout(self.examples[index], generator) for index in indices]
            for indices in batches_by_length(lengths, self.settings.batch_size, generator)
        ]

    def cache_frozen_states(self) -> None:
        if not ((frozen := self.step.frozen) and self.model.device.type == "cpu"):
            return
        model, passages = self.model, [example.passage for example in self.examples]
        # Only a context makes the tokens depend on the picture, which modality dropout takes away.
        with_context = [p for p in passages if p.pictures and model.network.settings.context]
        passages = sorted(
            [*with_context, *(replace(passage, pictures=()) for passage in passages)],
            key=lambda passage: (bool(passage.pictures), passage.tokens),
        )
        model.network.eval()
        size = self.settings.batch_size
        with self.step.precision():
            for start in range(0, len(passages), size):
                for pack in model.collate(passages[start : start + size], self.step.pictures).packs:
                    frozen(pack)
                if frozen.is_full:
                    break

    def _end_epoch(
        self, epoch: int, steps: int, progress: Progress, dev_scores: Callable[[], Figures]
    ) -> Figures:
        figures = {
            name: total.item() / (steps if name.startswith("train/") else 1)
            for name, total in progress.totals.items()
        }
        progress.totals = {}
        if rank() or epoch < min(self.settings.evaluate_from, self.settings.epochs):
            return figures
        scores = dev_scores()
        f1 = [value for name, value in scores.items() if name.startswith("dev/")]
        # A tie goes to the later epoch, which has settled further.
        mean, may_be_kept = sum(f1) / len(f1), min(self.settings.keep_from, self.settings.epochs)
        if epoch >= may_be_kept and mean >= progress.best_score:
            for name, value in self.model.network.state_dict().items():
                progress.best_state[name] = value.to("cpu", copy=True)  # Never two whole copies.
            progress.best_epoch, progress.best_score = epoch, mean
        return figures | scores

    def _with_modality_dropout(self, example: Example, generator: random.Random) -> Example:
        if generator.random() >= self.settings.picture_dropout:
            return example
        return replace(example, passage=replace(example.passage, pictures=()))


def _pictures_of(examples: Sequence[Example]) -> list[PictureKeys]:
    return [example.passage.pictures for example in examples[rank() :: worker_count()]]


def _check_finite(totals: dict[str, Tensor], epoch: int) -> None:
    if not (totals["train/loss"] + totals["train/gradient_norm"]).isfinite():
        raise SidelightError(
            f"The loss stopped being a number in epoch {epoch}. Lower train.learning_rate."
        )
