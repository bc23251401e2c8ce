"""Predicting with a trained model and its export, beside transformers' pipeline on its weights."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers as tf

from sidelight import load
from sidelight.app.cli.process import tune_process
from sidelight.app.project.init import init_project
from sidelight.batching.pictures import PictureTable
from sidelight.corpus.post import Post, write_posts
from sidelight.corpus.readers import read_posts
from sidelight.evaluation.control import items_by_task
from sidelight.evaluation.scores import score
from sidelight.inference.model import Model
from sidelight.inference.predictor import Predictor
from sidelight.stages import layout
from sidelight.stages.inputs import load_split, open_features
from sidelight.stages.params import load_params
from sidelight.stages.pipeline import STAGES

from .harness import ENCODER, SIDELIGHT, Folders, Row, cost_of, seconds_each
from .turns import Turn, in_turns, rate

_CPU = torch.device("cpu")
_ALONE = 40
_THIRDS = (slice(241), slice(241, 482), slice(482, None))


def _trained(folders: Folders) -> Path:
    """VDAIN on Twitter-2017's captions. It is trained once, and kept."""
    project = folders.work / "tweets"
    if not project.exists():
        files = folders.corpus("twitter2017") | {
            "captions.file": folders.data / "twitter2017/BLIP2_17.txt"
        }
        init_project(project, preset="vdain", files=files, overrides={"train.epochs": 3})
    if not (project / layout.MODEL / "model.json").exists():
        for stage in STAGES[:-1]:
            cost_of([*SIDELIGHT, "stage", stage], project)
    return project


def through_pipeline(turn: Turn, folder: Path, workloads: list[list[str]]) -> None:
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

    def best_size(texts: list[str]) -> int:
        trial = texts[: max(2, min(64, len(texts) // 4))]
        sizes = [size for size in (1, 2, 4, 8, 16, 32) if size <= len(trial)]
        seconds = seconds_each(lambda size: pipeline(trial, batch_size=size), sizes)
        return sizes[seconds.index(min(seconds))]

    sizes = [best_size(texts) if len(texts) > 1 else 1 for texts in workloads]
    turn(0)
    for texts, size in zip(workloads, sizes, strict=True):
        turn(len(pipeline(texts, batch_size=size)))


def through_api(turn: Turn, folder: Path, workloads: list[list[str]]) -> None:
    extractor = load(folder, device="cpu")
    list(extractor.extract_all(workloads[0][:64]))
    turn(0)
    for texts in workloads:
        turn(len(list(extractor.extract_all(texts))))


def _from_features(turn: Turn, project: Path, folder: Path, result: Path) -> None:
    """The test split, as `evaluate` predicts it."""
    tune_process()
    os.chdir(project)
    model = Model.load(folder, _CPU)
    features = open_features(load_params(layout.PARAMS), model.extractors)
    predictor = Predictor(model, PictureTable.of_stores(features, model.network.widths, _CPU))
    (posts, keys), found = load_split("test", features), []
    predictor(posts[:8], keys[:8])
    turn(0)
    for part in _THIRDS:
        found += predictor(posts[part], keys[part])
        turn(len(posts[part]))
    result.write_text(f"{100 * score(*items_by_task(posts, found)['entities'])['f1']:.2f}")


def rows(folders: Folders) -> Iterator[Row]:
    project, exported = _trained(folders), folders.work / "exported"
    plain = project / layout.MODEL
    shutil.rmtree(exported, ignore_errors=True)
    yield Row(
        "`sidelight export`", cost_of([*SIDELIGHT, "export", plain, exported], project).seconds, "s"
    )
    tweets, older, paintings = (
        [post.text for post in read_posts(folders.corpus(name)[f"corpus.{split}"])]
        for name, split in (("twitter2017", "test"), ("twitter2015", "dev"), ("paintings", "dev"))
    )
    singles = [[text] for text in tweets[:_ALONE]]
    workloads = [*(tweets[part] for part in _THIRDS), older[:256], paintings[:8], *singles]
    models = {"exported": exported, "not exported": plain}
    steps = in_turns(
        {
            "pipeline": (through_pipeline, plain, workloads),
            "api": (through_api, exported, workloads),
        }
        | {
            name: (_from_features, project, folder, folders.work / f"{name}.f1")
            for name, folder in models.items()
        }
    )
    parts = {"Twitter-2017": slice(3), "Twitter-2015": slice(3, 4), "paintings": slice(4, 5)}
    for name, part in (parts | {"one post at a time": slice(5, None)}).items():
        ours, theirs = rate(steps["api"][part]), rate(steps["pipeline"][part])
        yield Row(
            f"exported, from text, in Python: {name}", ours, "posts/s", "the pipeline", theirs
        )
    for name in models:
        work = f"{name}, from cached features: F1 {(folders.work / f'{name}.f1').read_text()}"
        yield Row(work, rate(steps[name]), "posts/s", "the pipeline", rate(steps["pipeline"][:3]))
    for texts in (tweets[:1], tweets):
        write_posts(folders.work / "texts.jsonl", map(Post, texts))
        cost = cost_of(
            [*SIDELIGHT, "predict", exported, "--input", folders.work / "texts.jsonl"], project
        )
        yield Row(
            f"`sidelight predict`, exported, from start to end; posts: {len(texts)}",
            cost.seconds,
            "s",
        )
