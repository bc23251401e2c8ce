"""A GPU's figures, beside eager single precision. Needs no network, DVC or FAISS."""

import argparse
import random
import string
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, cycle, islice, pairwise
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional as F
from transformers import AutoModel

from sidelight.batching.pictures import PictureTable, measure
from sidelight.batching.tokens import WordTokenizer
from sidelight.corpus.hashing import digest
from sidelight.corpus.post import Entity, Post
from sidelight.features.bank import Bank
from sidelight.features.inputs import PictureInputs, gather_inputs
from sidelight.features.pretrained import choose_device
from sidelight.features.registry import BUILT_IN
from sidelight.features.spec import ExtractorSpec
from sidelight.inference.model import Model
from sidelight.inference.predictor import Predictor
from sidelight.models.network import Network
from sidelight.models.settings import ModelSettings
from sidelight.models.shapes import Labels, Widths
from sidelight.training.checkpoints import Checkpoint
from sidelight.training.examples import ExampleMaker
from sidelight.training.loop import Trainer
from sidelight.training.settings import TrainSettings

from .harness import Row, seconds_each
from .pictures import TIMED, race
from .random_models import write_random_models
from .synthetic import random_record

_SAMPLE = Path(__file__).parents[1] / "sample/pictures"
_MODELS = {"vdain": ModelSettings(fusion="none"), "deha": ModelSettings(prefix="none")}


def _posts(count: int) -> list[Post]:
    """With Twitter-2017's 21 tokens a post, since this tokeniser spells a word in two."""
    draw = random.Random(0)
    texts = (
        draw.choices(string.ascii_letters, k=max(2, round(draw.gauss(9.5, 3.5))))
        for _ in range(count)
    )
    return [
        Post(" ".join(letters), id=digest(n), entities=(Entity(0, 1, "A"),))
        for n, letters in enumerate(texts)
    ]


def _inputs(key: str) -> PictureInputs:
    features = {name: declaration() for name, declaration in BUILT_IN.items()}
    records = {name: random_record(name, key) for name in features}
    return gather_inputs(features, records, lambda name, text: random_record(name, digest(text)))


def _trainer(kind: str, encoder: Path, posts: list[Post], **settings: Any) -> Trainer:
    device, sizes = choose_device("auto"), measure([_inputs(digest(0))])
    read = (
        ("vit", "vit_layers", "captions", "captions_tokens")
        if kind == "vdain"
        else ("scene", "embedding", "regions", "grid")
    )
    widths = Widths(**{name: sizes[name] for name in read})
    network = Network(
        AutoModel.from_pretrained(encoder),
        settings=_MODELS[kind],
        labels=Labels(tuple("ABCD")),
        widths=widths,
    )
    model = Model(network.to(device), WordTokenizer.of_encoder(encoder), None, {})
    maker, keys = ExampleMaker(model, posts), [(str(post.id),) for post in posts]
    examples = [
        example for post, key in zip(posts, keys, strict=True) for example in maker(post, key)
    ]
    vectors, numbers = (
        F.normalize(torch.randn(len(posts), sizes["scene"])),
        torch.arange(len(posts)),
    )
    bank = Bank(*(tensor.to(device) for tensor in (vectors[0], vectors, numbers, numbers % 8)))
    table = PictureTable(_inputs, widths, device, resident=True)
    for key in keys:
        table.batch([key])
    return Trainer(model, examples, table, bank, TrainSettings(**settings))


def _epochs(trainer: Trainer, scratch: Path) -> list[float]:
    """Each epoch's seconds."""
    ends = [time.perf_counter()]
    trainer.fit(
        lambda: {"dev/nothing": 0},
        lambda _: ends.append(time.perf_counter()),
        Checkpoint(scratch / "checkpoint", lambda: str(ends[0])),
    )
    return [end - start for start, end in pairwise(ends)]


def training(folders: dict[str, Path], count: int) -> Iterator[Row]:
    """At the defaults. The first epoch pays for each new shape."""
    posts, encoder, eager = _posts(count), folders["encoder"], "eager float32"
    _epochs(_trainer("vdain", encoder, posts[:32], epochs=1), encoder)  # CUDA's own start.
    for kind in _MODELS:
        plain, ours = (
            _epochs(_trainer(kind, encoder, posts, epochs=3, evaluate_from=3, **changes), encoder)
            for changes in ({"precision": "float32", "cuda_graphs": False}, {})
        )
        for epoch in (0, 1):
            title = f"training `{kind}`, epoch {epoch + 1}"
            yield Row(title, count / ours[epoch], "posts/s", eager, count / plain[epoch])


def predicting(folders: dict[str, Path], count: int) -> Iterator[Row]:
    posts = _posts(count)
    step = _trainer("vdain", folders["encoder"], posts).step
    # Mostly outside entities, as a trained model's words are.
    step.model.network.entities.emit.bias.data[0] = 1
    keys, seconds = [(str(post.id),) for post in posts], []
    for model in (lambda: step.model, step.model.packed):
        predictor = Predictor(model(), step.pictures)
        seconds.append(seconds_each(partial(predictor, posts), [keys] * 3))
    for turn, (plain, ours) in enumerate(zip(*seconds, strict=True), start=1):
        title = f"predicting `vdain` on cached features, pass {turn}"
        yield Row(title, count / ours, "posts/s", "float32", count / plain)


def extracting(folders: dict[str, Path], count: int, stages: Sequence[str]) -> Iterator[Row]:
    files, totals = list(islice(cycle(sorted(_SAMPLE.iterdir())), count)), [0.0, 0.0]
    for stage in stages:
        spec = ExtractorSpec(stage, BUILT_IN[stage](), folders[stage], None)
        few = files[: 1 + count // 16] if stage == "captions" else files  # A second each.
        ours, theirs = race({"ours": spec}, [files], choose_device("auto").type, [few]).values()
        totals = [totals[0] + ours, totals[1] + theirs]
        yield Row(f"`{stage}`, per picture", 1000 * ours, "ms", "a plain loop", 1000 * theirs)
    yield Row("these stages", 1000 * totals[0], "ms", "the plain loops", 1000 * totals[1])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parts = ["training", "predicting", *TIMED]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--posts", type=int, default=3373)
    parser.add_argument("--pictures", type=int, default=256)
    options = parser.parse_args()
    print(
        torch.cuda.get_device_name() if torch.cuda.is_available() else "No GPU: this is a dry run."
    )
    with tempfile.TemporaryDirectory() as folder:
        folders, stages = write_random_models(Path(folder)), [s for s in TIMED if s in options.only]
        rows = [
            p(folders, options.posts) for p in (training, predicting) if p.__name__ in options.only
        ]
        for row in chain(*rows, extracting(folders, options.pictures, stages) if stages else ()):
            print(row, flush=True)


if __name__ == "__main__":
    main()
