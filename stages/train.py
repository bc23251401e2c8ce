"""Train on cached tensors alone: this stage opens no picture and loads no vision model."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import torch

from ..batching.calibration import Calibration
from ..batching.examples import ExampleMaker
from ..batching.pictures import PictureTable
from ..batching.predict import Prediction, Predictor
from ..corpus.errors import SidelightError
from ..corpus.files import digest, hash_files
from ..evaluation.control import items_by_task
from ..evaluation.reliability import claims_by_task
from ..evaluation.scores import score
from ..features.bank import Bank
from ..features.pretrained import choose_device
from ..features.visuals import FeatureFiles
from ..features.words import read_neighbours
from ..models.labels import labels_for
from ..training.assembly import new_model, open_features
from ..training.checkpoints import Checkpoint
from ..training.curves import Curves
from ..training.loop import Trainer
from ..training.step import check_graphs
from ..training.workers import joined, rank
from . import layout
from .index import refuse_absent_folder
from .inputs import load_split, refuse_stale_features
from .params import Params, read_yaml

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    _keep_few_kernels()
    refuse_stale_features(params)
    refuse_absent_folder("model.encoder", params.model.encoder)
    with joined(choose_device(params.train.device)) as device:
        check_graphs(params.train, device)
        if rank():
            logging.disable(logging.WARNING)
        _train(params, device)


def new_trainer(params: Params, features: FeatureFiles, device: torch.device) -> Trainer:
    posts, keys = load_split("train", features)
    bank = Bank.load(layout.BANK, device) if "grids" in features.stores else None
    if bank and params.train.cuda_graphs:
        bank.index = None  # A graph cannot hold FAISS's search. A product finds the same rows.
    torch.manual_seed(params.train.seed)
    model = new_model(
        params.model,
        labels_for(params.model.task, posts),
        features,
        sorted({key for key in keys if key}),
        neighbours=read_neighbours(layout.WORDS),
        bank=bank,
        device=device,
    )
    maker = ExampleMaker(model, posts)
    examples = [own for post, key in zip(posts, keys, strict=True) for own in maker(post, key)]
    for note, count in (+maker.notes).items():
        log.warning("%d %s.", count, note)
    if not examples:
        raise SidelightError("No training post has anything to learn from: see the counts above.")
    log.info("%d posts, %d with a picture, on %s", len(posts), sum(map(bool, keys)), device)
    pictures = PictureTable.of_files(features, model.network.widths, device)
    return Trainer(model, examples, pictures, bank, params.train)


def _train(params: Params, device: torch.device) -> None:
    features = open_features(layout.ARTIFACTS, params.model)
    dev, dev_keys = load_split("dev", features)
    trainer = new_trainer(params, features, device)
    model, pictures = trainer.model, trainer.step.pictures

    def predict_dev() -> list[Prediction]:
        with trainer.step.precision():
            return Predictor(model, pictures)(dev, dev_keys)

    def dev_scores() -> dict[str, float]:
        tasks = items_by_task(dev, predict_dev())
        return {f"dev/{task}_f1": score(*items)["f1"] for task, items in tasks.items()}

    checkpoint = Checkpoint(layout.CHECKPOINT, lambda: _identity(params, device))
    if rank():
        trainer.fit(dev_scores, lambda figures: None, checkpoint)
        return
    curves = Curves(layout.HISTORY)
    progress = trainer.fit(dev_scores, curves.record, checkpoint)
    log.info("Keeping epoch %d, the best on dev.", progress.best_epoch)
    curves.finish(progress.history, progress.best_epoch)
    claims = claims_by_task(dev, predict_dev())
    calibrations = {task: Calibration.fit(own) for task, own in claims.items() if own}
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
    inputs = [Path(name) for name in read_yaml(layout.PIPELINE)["stages"]["train"]["deps"]]
    settings = params.model_dump(include={"model", "train"})
    return digest([hash_files(inputs), settings, device.type])
