"""Train on cached tensors alone: this stage opens no picture and loads no vision model."""

import logging
import os
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import torch

from ..batching.pictures import PictureTable
from ..corpus.errors import SidelightError
from ..corpus.hashing import digest, hash_files
from ..corpus.partial import repeats
from ..evaluation.control import counts_by_task, items_by_task
from ..evaluation.reliability import scored_by_task
from ..evaluation.scores import Counts, score
from ..features.bank import Bank
from ..features.pretrained import choose_device
from ..features.store import MANIFEST, Store
from ..features.stores import FeatureStores
from ..inference.calibration import Calibration
from ..inference.predictor import Prediction, Predictor
from ..models.frozen import reusing_states
from ..models.labels import labels_for
from ..training.assembly import new_model
from ..training.checkpoints import Checkpoint
from ..training.curves import Curves
from ..training.decoding_bias import tune_bias
from ..training.diagnostics import picture_diagnostics
from ..training.distributed import joined, rank
from ..training.examples import ExampleMaker
from ..training.loop import Trainer
from ..training.step import check_graphs
from ..training.warm_start import with_pseudo_labels
from . import layout
from .earlier_model import load_earlier_model
from .inputs import load_held_out, load_split, open_features
from .needs import needed_stages
from .params import Params
from .pipeline import pipeline

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    _keep_few_kernels()
    with joined(choose_device(params.train.device)) as device:
        check_graphs(params.train, device)
        if rank():
            logging.disable(logging.WARNING)
        _train(params, device)


def model_features(params: Params) -> FeatureStores:
    return open_features(params, (name for name in needed_stages(params) if name != "thumbnails"))


def new_trainer(params: Params, features: FeatureStores, device: torch.device) -> Trainer:
    posts, keys = load_split("train", features)
    needed = needed_stages(params)
    bank = Bank.load(layout.BANK, device) if "bank" in needed else None
    earlier, labels = load_earlier_model(params, device), labels_for(params.model.task, posts)
    if earlier and labels.entities:
        posts = with_pseudo_labels(posts, keys, earlier, features)
    torch.manual_seed(params.train.seed)
    model = new_model(
        params.model,
        labels,
        features,
        sorted(set(chain.from_iterable(keys))),
        earlier=earlier,
        neighbours=Store(layout.WORDS).get("lexicon") if "words" in needed else {},
        bank=bank,
        device=device,
    )
    maker = ExampleMaker(model, posts)
    made = zip(map(list, map(maker, posts, keys)), repeats(posts), strict=True)
    examples = [example for some, times in made for example in some * times]
    for note, count in (+maker.notes).items():
        log.warning("%d %s.", count, note)
    if not examples:
        raise SidelightError("No training post has anything to learn from: see the counts above.")
    if (head := model.network.entities) and not (earlier and earlier.network.entities):
        tags = torch.tensor([tag for example in examples for tag in example.tags or ()])
        head.start_at_priors(tags.long().bincount(minlength=head.crf.num_tags))
    log.info("%d posts, %d with a picture, on %s", len(posts), sum(map(bool, keys)), device)
    pictures = PictureTable.of_stores(features, model.network.widths, device)
    return Trainer(model, examples, pictures, bank, params.train)


def _train(params: Params, device: torch.device) -> None:
    features = model_features(params)
    trainer = new_trainer(params, features, device)
    model, pictures = trainer.model, trainer.step.pictures
    dev, dev_keys = load_held_out("dev", features, model.network.labels)

    def predict_dev() -> list[Prediction]:
        with trainer.step.precision():
            return Predictor(model, pictures)(dev, dev_keys)

    def dev_scores() -> dict[str, float]:
        tasks = items_by_task(dev, predict_dev())
        f1 = {f"dev/{task}_f1": score(*items)["f1"] for task, items in tasks.items()}
        return f1 | picture_diagnostics(model, pictures, dev, dev_keys)

    def dev_counts(task: str) -> Counts:
        return counts_by_task(dev, predict_dev())[task]

    checkpoint = Checkpoint(layout.CHECKPOINT, lambda: _identity(params, device))
    if rank():
        trainer.fit(dev_scores, lambda figures: None, checkpoint)
        return
    curves = Curves(layout.HISTORY)
    progress = trainer.fit(dev_scores, curves.record, checkpoint)
    log.info("Keeping epoch %d, the best on dev.", progress.best_epoch)
    curves.finish(progress.history, progress.best_epoch)
    network = model.network
    with reusing_states(network.encoder, network.layers_below_prefix):
        for task, head in network.heads.items() if params.train.tune_bias else ():
            if shift := tune_bias(head.null_bias, partial(dev_counts, task)):
                more = "more" if shift < 0 else "fewer"
                log.info("Finding %s %s, which dev favours: bias %+g.", more, task, shift)
        by_task = scored_by_task(dev, predict_dev())
    calibrations = {task: Calibration.fit(scored) for task, scored in by_task.items() if scored}
    replace(model, calibrations=calibrations).save(layout.MODEL)
    checkpoint.remove()


def _keep_few_kernels() -> None:
    """oneDNN keeps 1,024 kernels, one per shape, and nearly every batch has shapes of its own.

    They pin the heap between tensors, which costs a large encoder 3 GiB and saves no time.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "128")


def _identity(params: Params, device: torch.device) -> str:
    """All that this stage depends on in dvc.yaml, the stamp of its code included."""
    deps = map(Path, pipeline()["stages"]["train"]["deps"])
    inputs = [
        file for dep in deps for file in (sorted(dep.rglob(MANIFEST)) if dep.is_dir() else [dep])
    ]
    settings = params.model_dump(include={"model", "train"})
    return digest([hash_files(inputs), settings, device.type])
