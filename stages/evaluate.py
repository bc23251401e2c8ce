"""Scores on dev and test, the picture control, the predictions and the report."""

import logging

from ..batching.model import Model
from ..batching.pictures import PictureTable
from ..batching.predict import Prediction, Predictor
from ..corpus.files import write_json, write_text
from ..corpus.post import write_posts
from ..evaluation.control import run_trial, trial_metrics
from ..evaluation.report import render_report
from ..evaluation.tables import metrics_table
from ..features.pretrained import choose_device
from ..features.store import Store
from ..features.visuals import FeatureFiles
from ..training.curves import read_history
from . import layout
from .inputs import load_split, refuse_stale_features
from .params import Params

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    refuse_stale_features(params)
    # Naming outside code in the project's own params.yaml is consent to run it.
    consent = params.model.outside_module is not None
    device = choose_device(params.train.device)
    model = Model.load(layout.MODEL, device, trust_code=consent).packed()
    features = FeatureFiles(layout.ARTIFACTS, model.extractors)
    predictor = Predictor(
        model, PictureTable.of_files(features, model.network.widths, model.device)
    )
    trials = {
        split: run_trial(predictor, *load_split(split, features), params.evaluate.seed)
        for split in ("dev", "test")
    }
    for split, trial in trials.items():
        _write_predictions(split, trial.right)
        _write_predictions(f"{split}.shuffled", trial.shuffled)
        _write_predictions(f"{split}.no_picture", trial.no_picture)
    metrics = {split: trial_metrics(trial, params.evaluate) for split, trial in trials.items()}
    report = render_report(
        trials["test"],
        metrics,
        read_history(layout.HISTORY),
        predictor=predictor,
        features=features,
        thumbnails=Store(layout.features("thumbnails")),
    )
    write_text(layout.REPORT, report)
    write_json(layout.METRICS, metrics)
    log.info("%s", metrics_table(metrics))


def _write_predictions(name: str, predictions: list[Prediction]) -> None:
    found = [own.found for own in predictions if own.found]
    given = [own.given for own in predictions if own.given]
    write_posts(layout.PREDICTIONS / f"{name}.jsonl", found or given)
    # DVC needs each of its outputs to exist, so for a model with one head this file is empty.
    write_posts(layout.PREDICTIONS / f"{name}.gold_entities.jsonl", given if found else [])
