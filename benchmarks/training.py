"""Training, beside transformers' Trainer, Flair and the field's recipe."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import torch

from sidelight.app.process import tune_process
from sidelight.corpus.readers import read_posts
from sidelight.stages import layout
from sidelight.stages.params import load_params
from sidelight.stages.train import new_trainer
from sidelight.training.assembly import open_features

from . import peers
from .harness import ENCODER, Places, Row, alone, seconds_each
from .synthetic import synthetic_project

_STEPS = 20
_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"


def _sidelight(
    places: Places, corpus: str, preset: str, encoder: str, size: int, steps: int
) -> float:
    tune_process()
    changes = {"model.encoder": encoder, "train.batch_size": size}
    os.chdir(synthetic_project(places.work / "training", preset, places.corpus(corpus), changes))
    params = load_params(layout.PARAMS)
    trainer = new_trainer(
        params, open_features(layout.ARTIFACTS, params.model), torch.device("cpu")
    )
    trainer.model.network.train()
    # A batch holds posts of like length, so a fair sample is spread evenly over the lengths.
    batches = sorted(trainer.batches(1), key=lambda own: sum(e.passage.tokens for e in own))
    sample = [batches[int((n + 0.5) * len(batches) / steps)] for n in range(steps)]
    seconds_each(trainer.step, sample[-peers.WARM_UP :])
    return sum(map(len, sample)) / sum(seconds_each(trainer.step, sample))


def _flair(file: Path) -> float:
    python = os.environ.get("FLAIR_PYTHON", ".venv-flair/bin/python")
    command = [python, "-P", Path(__file__).with_name("flair_peer.py"), ENCODER, file, str(_STEPS)]
    return float(subprocess.check_output(command).split()[-1])


def rows(places: Places) -> Iterator[Row]:
    def ours(corpus: str, preset: str) -> float:
        return alone(_sidelight, places, corpus, preset, ENCODER, 16, _STEPS)

    def file(corpus: str) -> Path:
        return places.corpus(corpus)["corpus.train"]

    tweets, text = file("twitter2017"), ours("twitter2017", "text")
    theirs = alone(peers.trainer, ENCODER, tweets, 16, _STEPS)
    yield Row("training `text`, Twitter-2017", text, "posts/s", "`Trainer`", theirs)
    recipe = alone(peers.fields_recipe, ENCODER, tweets, 3)
    for preset in ("vdain", "deha"):
        own = ours("twitter2017", preset)
        yield Row(f"training `{preset}`, Twitter-2017", own, "posts/s", "our `text`", text)
        yield Row("the same", own, "posts/s", "the field's recipe", recipe)

    posts = read_posts(file("mnre"))
    own = ours("mnre", "text") * sum(len(post.relations) for post in posts) / len(posts)
    theirs = alone(peers.marker_trainer, ENCODER, file("mnre"), 16, _STEPS)
    yield Row("training relations, MNRE", own, "pairs/s", "`Trainer`, a pass per pair", theirs)

    theirs = alone(peers.trainer, ENCODER, file("twitter2015"), 16, _STEPS)
    yield Row(
        "training `text`, Twitter-2015", ours("twitter2015", "text"), "posts/s", "`Trainer`", theirs
    )
    own = alone(_sidelight, places, "paintings", "text", _MULTILINGUAL, 4, 6)
    theirs = alone(peers.trainer, _MULTILINGUAL, file("paintings"), 4, 6)
    yield Row("training `text`, paintings (mBERT, batch 4)", own, "posts/s", "`Trainer`", theirs)
    yield Row("training `text`, Twitter-2017", text, "posts/s", "Flair", _flair(tweets))
