"""Scores on dev and test, the picture control, the predictions and the report."""

import logging

from ..batching.pictures import PictureTable
from ..corpus.atomic import write_json, write_text
from ..corpus.post import write_posts
from ..evaluation.control import control_metrics, counts_by_task, run_control
from ..evaluation.report import render_report
from ..evaluation.verdict import metrics_summary, verdict
from ..features.pretrained import choose_device
from ..inference.model import Model
from ..inference.predictor import Prediction, Predictor
from ..training.curves import read_history
from . import layout
from .inputs import load_held_out, open_features, open_store
from .needs import needed_stages
from .params import Params
from .text_only import RunCounts, keep_text_only, text_only_counts

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    device = choose_device(params.train.device)
    model = Model.load(layout.MODEL, device, trust_code=params.has_plugins).packed()
    features = open_features(params, model.extractors)
    predictor = Predictor(
        model, PictureTable.of_stores(features, model.network.widths, model.device)
    )
    controls = {
        split: run_control(
            predictor, *load_held_out(split, features, model.network.labels), params.evaluate.seed
        )
        for split in ("dev", "test")
    }
    for split, control in controls.items():
        _write_predictions(split, control.right)
        _write_predictions(f"{split}.shuffled", control.shuffled)
        _write_predictions(f"{split}.no_picture", control.no_picture)
    counts = {split: counts_by_task(c.posts, c.right) for split, c in controls.items()}
    this_run = RunCounts.of(params, counts)
    this_run.save()
    keep_text_only(this_run)
    text_only = text_only_counts(this_run)
    metrics = {
        split: control_metrics(control, params.evaluate, text_only.get(split, {}))
        for split, control in controls.items()
    }
    report = render_report(
        controls["dev"],
        metrics,
        read_history(layout.HISTORY),
        run=params.summary,
        first_kept=max(params.train.keep_from, params.train.evaluate_from),
        verdict=verdict(metrics["test"], params.preset),
        predictor=predictor,
        features=features,
        thumbnails=open_store("thumbnails") if "thumbnails" in needed_stages(params) else None,
    )
    write_text(layout.REPORT, report)
    write_json(layout.METRICS, metrics)
    log.info("%s", metrics_summary(metrics, params.preset))


def _write_predictions(name: str, predictions: list[Prediction]) -> None:
    found = [prediction.found for prediction in predictions if prediction.found]
    given = [prediction.given for prediction in predictions if prediction.given]
    write_posts(layout.PREDICTIONS / f"{name}.jsonl", found or given)
    # DVC needs each of its outputs to exist, so for a model with one head this file is empty.
    write_posts(layout.PREDICTIONS / f"{name}.gold_entities.jsonl", given if found else [])
