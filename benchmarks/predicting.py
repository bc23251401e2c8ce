"""Predicting with a trained model and its export, beside transformers' pipeline on its weights."""

import os
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers as tf

from sidelight import load
from sidelight.app.process import tune_process
from sidelight.app.project import init_project
from sidelight.batching.model import Model
from sidelight.batching.pictures import PictureTable
from sidelight.batching.predict import Predictor
from sidelight.corpus.post import Post, write_posts
from sidelight.corpus.readers import read_posts
from sidelight.evaluation.control import items_by_task
from sidelight.evaluation.scores import score
from sidelight.features.visuals import FeatureFiles
from sidelight.stages import layout
from sidelight.stages.inputs import load_split
from sidelight.stages.run import STAGES

from .harness import ENCODER, SIDELIGHT, Places, Row, alone, cost_of, seconds_each

_CPU = torch.device("cpu")
_ALONE = 40


def _trained(places: Places) -> Path:
    """VDAIN on Twitter-2017's captions. It is trained once, and kept."""
    project = places.work / "tweets"
    if not project.exists():
        files = places.corpus("twitter2017") | {
            "captions.file": places.data / "twitter2017/BLIP2_17.txt"
        }
        init_project(project, preset="vdain", files=files, overrides={"train.epochs": 3})
    if not (project / layout.MODEL / "model.json").exists():
        for stage in STAGES[:-1]:
            cost_of([*SIDELIGHT, "stage", stage], project)
    return project


def _pipeline(folder: Path, workloads: list[list[str]]) -> list[float]:
    """Posts per second of each workload at its best batch size, then seconds for one post."""
    network = Model.load(folder, _CPU).network
    assert network.entities
    names = dict(enumerate(network.labels.tags))
    model = tf.AutoModelForTokenClassification.from_pretrained(ENCODER, id2label=names)
    model.roberta.load_state_dict(network.encoder.transformer.state_dict())
    model.classifier.load_state_dict(network.entities.emit.state_dict())
    build: Any = tf.pipeline
    pipeline = build(
        "ner", model, tokenizer=ENCODER, aggregation_strategy="simple", stride=128, device="cpu"
    )
    pipeline(workloads[0][:8])

    def rate(texts: list[str], size: int) -> float:
        return len(texts) / seconds_each(lambda own: pipeline(own, batch_size=size), [texts])[0]

    def best(texts: list[str]) -> float:
        trial = texts[: len(texts) // 4]
        sizes = [size for size in (1, 4, 8, 16, 32) if size <= len(trial)]
        return rate(texts, max(sizes, key=lambda size: rate(trial, size)))

    one = statistics.median(seconds_each(pipeline, workloads[0][:_ALONE]))
    return [*map(best, workloads), one]


def _api(folder: Path, workloads: list[list[str]]) -> list[float]:
    extractor = load(folder, device="cpu")
    list(extractor.extract_all(workloads[0][:8]))
    seconds = seconds_each(lambda texts: list(extractor.extract_all(texts)), workloads)
    one = statistics.median(seconds_each(extractor.extract, workloads[0][:_ALONE]))
    return [*(len(texts) / own for texts, own in zip(workloads, seconds, strict=True)), one]


def _from_features(project: Path, folder: Path) -> tuple[float, float]:
    """Posts per second and F1 on the test split, as `evaluate` predicts it."""
    tune_process()
    os.chdir(project)
    model = Model.load(folder, _CPU)
    features = FeatureFiles(layout.ARTIFACTS, model.extractors)
    predictor = Predictor(model, PictureTable.of_files(features, model.network.widths, _CPU))
    (posts, keys), found = load_split("test", features), []
    predictor(posts[:8], keys[:8])
    (seconds,) = seconds_each(lambda own: found.extend(predictor(own, keys)), [posts])
    return len(posts) / seconds, 100 * score(*items_by_task(posts, found)["entities"])["f1"]


def rows(places: Places) -> Iterator[Row]:
    project, exported = _trained(places), places.work / "exported"
    plain = project / layout.MODEL
    shutil.rmtree(exported, ignore_errors=True)
    yield Row(
        "`sidelight export`", cost_of([*SIDELIGHT, "export", plain, exported], project).seconds, "s"
    )
    files = {
        "Twitter-2017": (places.corpus("twitter2017")["corpus.test"], None),
        "Twitter-2015": (places.corpus("twitter2015")["corpus.dev"], 400),
        "paintings": (places.corpus("paintings")["corpus.dev"], 8),
    }
    workloads = [[post.text for post in read_posts(file)][:most] for file, most in files.values()]
    (*theirs, their_one), (*ours, one) = (
        alone(_pipeline, plain, workloads),
        alone(_api, exported, workloads),
    )
    for name, own, other in zip(files, ours, theirs, strict=True):
        yield Row(f"exported, from text, in Python: {name}", own, "posts/s", "the pipeline", other)
    yield Row("exported, one post", 1000 * one, "ms", "the pipeline", 1000 * their_one)
    for name, folder in (("exported", exported), ("not exported", plain)):
        rate, f1 = alone(_from_features, project, folder)
        work = f"{name}, from cached features: Twitter-2017, F1 {f1:.2f}"
        yield Row(work, rate, "posts/s", "the pipeline", theirs[0])
    for texts in (workloads[0][:1], workloads[0]):
        write_posts(places.work / "texts.jsonl", map(Post, texts))
        cost = cost_of(
            [*SIDELIGHT, "predict", exported, "--input", places.work / "texts.jsonl"], project
        )
        yield Row(
            f"`sidelight predict`, exported, from start to end; posts: {len(texts)}",
            cost.seconds,
            "s",
        )
