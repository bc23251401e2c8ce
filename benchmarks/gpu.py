"""A GPU's figures, beside eager single precision. Needs no network, DVC or FAISS."""

import argparse
import random
import string
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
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

from .harness import Row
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


def _run(kind: str, encoder: Path, posts: list[Post], **settings: Any) -> list[float]:
    """Each epoch's seconds, with the dev split scored in the last six, as in VDAIN's schedule."""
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
    as_published = TrainSettings(batch_size=8, evaluate_from=10, adversarial=0, **settings)
    trainer = Trainer(model, examples, table, bank, as_published)
    dev, ends = len(posts) * 723 // 3373, [time.perf_counter()]
    trainer.fit(
        lambda: {"dev/posts": len(Predictor(model, table)(posts[:dev], keys[:dev]))},
        lambda _: ends.append(time.perf_counter()),
        Checkpoint(encoder / "checkpoint", lambda: str(ends[0])),
    )
    return [end - start for start, end in pairwise(ends)]


def rows(folders: dict[str, Path], count: int, pictures: int) -> Iterator[Row]:
    posts, device = _posts(count), choose_device("auto")
    ways = {"bfloat16": False} | (
        {"bfloat16 in CUDA graphs": True} if device.type == "cuda" else {}
    )
    for kind in _MODELS:
        eager = count / _run(kind, folders["encoder"], posts, epochs=3, precision="float32")[1]
        for name, graphs in ways.items():
            whole = kind == "vdain" and graphs
            seconds = _run(
                kind, folders["encoder"], posts, epochs=15 if whole else 3, cuda_graphs=graphs
            )
            yield Row(
                f"training `{kind}`, {name}", count / seconds[1], "posts/s", "eager float32", eager
            )
            if whole:
                yield Row(f"its 15 epochs of {count} posts", sum(seconds), "s")
    files, totals = (sorted(_SAMPLE.iterdir()) * 2)[:pictures], [0.0, 0.0]
    for stage in TIMED:
        spec = ExtractorSpec(stage, BUILT_IN[stage](), folders[stage], None)
        ours, theirs = race({"ours": spec}, [files], device.type).values()
        totals = [totals[0] + ours, totals[1] + theirs]
        yield Row(f"`{stage}`, per picture", ours, "s", "a plain loop", theirs)
    yield Row("all five stages", totals[0], "s", "the plain loops", totals[1])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--posts", type=int, default=3373)
    parser.add_argument("--pictures", type=int, default=98)
    arguments = parser.parse_args()
    print(
        torch.cuda.get_device_name() if torch.cuda.is_available() else "No GPU: this is a dry run."
    )
    with tempfile.TemporaryDirectory() as folder:
        for row in rows(write_random_models(Path(folder)), arguments.posts, arguments.pictures):
            print(row, flush=True)


if __name__ == "__main__":
    main()
