"""Training steps, beside transformers' Trainer, Flair and the field's recipe, at the defaults."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE
from typing import Any

import torch

from sidelight.app.cli.process import tune_process
from sidelight.corpus.hashing import number_of
from sidelight.corpus.post import write_posts
from sidelight.corpus.readers import read_posts
from sidelight.stages import layout
from sidelight.stages.params import load_params
from sidelight.stages.train import model_features, new_trainer

from . import peers
from .harness import ENCODER, Folders, Row
from .synthetic import synthetic_project
from .turns import Turn, in_turns, rate

_STEPS = 12
_PICTURED = ("vdain", "deha")
_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"


def _sidelight(
    turn: Turn, folders: Folders, corpus: str, preset: str, encoder: str, steps: int
) -> None:
    tune_process()
    files, changes = folders.corpus(corpus), {"model.encoder": encoder}
    os.chdir(synthetic_project(folders.work / preset, preset, files, changes))
    params = load_params(layout.PARAMS)
    features = model_features(params)
    trainer = new_trainer(params, features, torch.device("cpu"))
    trainer.model.network.train()
    # A batch holds posts of like length, so a fair sample is spread evenly over the lengths.
    batches = sorted(trainer.batches(1), key=lambda batch: sum(e.passage.tokens for e in batch))
    sample = peers.spread(batches, steps)
    for batch in sample[-peers.WARM_UP :]:
        trainer.step(batch)
    turn(0)
    for batch in sample:
        trainer.step(batch)
        turn(len(batch))


def _flair(turn: Turn, file: Path) -> None:
    python = os.environ.get("FLAIR_PYTHON", ".venv-flair/bin/python")
    command = [python, "-P", Path(__file__).with_name("flair_peer.py"), ENCODER, file, str(_STEPS)]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as flair:
        for step, _ in enumerate((line for line in flair.stdout if line == "stepped\n"), start=1):
            if step >= peers.WARM_UP:
                turn(4 if step > peers.WARM_UP else 0)  # Its default batch.
            print(file=flair.stdin, flush=True)


def _with_many_labels(folders: Folders) -> Folders:
    """Twitter-2015, with each name given one of 132 types."""
    relabelled = Folders(folders.work / "labels", folders.work / "labels")
    for key, file in folders.corpus("twitter2015").items():
        posts = []
        for post in read_posts(file):
            entities = (
                replace(e, label=f"T{number_of(post.text[e.start : e.end]) % 132}")
                for e in post.entities
            )
            posts.append(replace(post, entities=tuple(entities)))
        write_posts(relabelled.corpus("twitter2015")[key], posts)
    return relabelled


def _on_long_posts(folders: Folders) -> Row:
    """One after the other: together they need over 23 GiB."""
    contenders = (
        (_sidelight, folders, "paintings", "text", _MULTILINGUAL, 2),
        (peers.trainer, _MULTILINGUAL, folders.corpus("paintings")["corpus.train"], 2),
    )
    ours, theirs = (rate(in_turns({"": contender})[""]) for contender in contenders)
    return Row("training `text`, paintings (mBERT)", ours, "posts/s", "`Trainer`", theirs)


def rows(folders: Folders) -> Iterator[Row]:
    def file(corpus: str) -> Path:
        return folders.corpus(corpus)["corpus.train"]

    def race(corpus: str, peer: Any, **more: Any) -> dict[str, float]:
        contenders = {
            "text": (_sidelight, folders, corpus, "text", ENCODER, _STEPS),
            "peer": (peer, ENCODER, file(corpus), _STEPS),
        }
        return {name: rate(timed) for name, timed in in_turns(contenders | more).items()}

    tweets = race(
        "twitter2017",
        peers.trainer,
        **{p: (_sidelight, folders, "twitter2017", p, ENCODER, _STEPS) for p in _PICTURED},
        flair=(_flair, file("twitter2017")),
        recipe=(peers.fields_recipe, ENCODER, file("twitter2017"), 4),
    )
    text = tweets["text"]
    yield Row("training `text`, Twitter-2017", text, "posts/s", "`Trainer`", tweets["peer"])
    yield Row("the same", text, "posts/s", "Flair", tweets["flair"])
    for preset in _PICTURED:
        yield Row(f"training `{preset}`", tweets[preset], "posts/s", "our `text`", text)
        yield Row("the same", tweets[preset], "posts/s", "the field's recipe", tweets["recipe"])

    posts, (ours, theirs) = read_posts(file("mnre")), race("mnre", peers.marker_trainer).values()
    ours *= sum(len(post.relations) for post in posts) / len(posts)
    yield Row("training relations, MNRE", ours, "pairs/s", "`Trainer`, a pass per pair", theirs)
    relabelled = (_sidelight, _with_many_labels(folders), "twitter2015", "text", ENCODER, _STEPS)
    ours, theirs, many = race("twitter2015", peers.trainer, many=relabelled).values()
    yield Row("training `text`, Twitter-2015", ours, "posts/s", "`Trainer`", theirs)
    yield Row("the same with 132 labels", many, "posts/s", "4 labels", ours)
    yield _on_long_posts(folders)
