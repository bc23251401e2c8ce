"""A trained model and its exports, beside transformers' pipeline and ONNX Runtime's own 8 bits."""

import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from sidelight import load
from sidelight.corpus.post import Post, write_posts
from sidelight.corpus.readers import read_posts
from sidelight.evaluation.scores import score

from .harness import SIDELIGHT, Folders, Row, cost_of
from .predicting_peers import through_onnx_runtime, through_pipeline
from .runs import trained
from .turns import Turn, in_turns, rate

_ALONE = 40
_PARTS = {
    "Twitter-2017": slice(3),
    "Twitter-2015": slice(3, 4),
    "paintings": slice(4, 5),
    "one post at a time": slice(5, None),
}


def _through_api(turn: Turn, folder: Path, workloads: list[list[str]]) -> None:
    extractor = load(folder, device="cpu")
    list(extractor.extract_all(workloads[0][:64]))
    turn(0)
    for texts in workloads:
        turn(len(list(extractor.extract_all(texts))))


def _in_python(folders: Folders, models: dict[str, Path]) -> Iterator[Row]:
    tweets, older, paintings = (
        [post.text for post in read_posts(folders.corpus(name)[f"corpus.{split}"])]
        for name, split in (("twitter2017", "test"), ("twitter2015", "dev"), ("paintings", "dev"))
    )
    batched = [*(tweets[start::3] for start in range(3)), older[:256]]
    workloads = [*batched, paintings[:8], *([text] for text in tweets[:_ALONE])]
    peers = {
        "the pipeline": (through_pipeline, models["not exported"], workloads),
        # It has no windows, which the paintings' texts need.
        "ONNX Runtime's 8 bits": (through_onnx_runtime, models["not exported"], batched),
    }
    steps = in_turns(peers | {n: (_through_api, folder, workloads) for n, folder in models.items()})
    for work, part in _PARTS.items():
        for name, peer in product(models, peers):
            if theirs := steps[peer][part]:
                yield Row(f"{name}: {work}", rate(steps[name][part]), "posts/s", peer, rate(theirs))


def _on_the_command_line(folders: Folders, models: dict[str, Path]) -> Iterator[Row]:
    test = read_posts(folders.corpus("twitter2017")["corpus.test"])
    texts, found = folders.work / "texts.jsonl", folders.work / "found.jsonl"
    for name, folder in models.items():
        for posts in (test[:1], test):
            write_posts(texts, (Post(post.text) for post in posts))
            found.unlink(missing_ok=True)
            command = [*SIDELIGHT, "predict", folder, "--input", texts, "--output", found]
            seconds = cost_of(command, folders.work).seconds
            yield Row(f"`sidelight predict`, {name}; posts: {len(posts)}", seconds, "s")
        gold, answers = (
            [{(entity.label, *entity.span) for entity in post.entities} for post in side]
            for side in (test, read_posts(found))
        )
        yield Row(f"{name}, on test", 100 * score(gold, answers)["f1"], "F1")


def rows(folders: Folders) -> Iterator[Row]:
    models = {"not exported": trained(folders, "twitter2017")}
    texts = [folders.corpus(name)["corpus.train"] for name in ("twitter2017", "twitter2015")]
    for name, options in (("exported", []), ("distilled", [f"--distill={file}" for file in texts])):
        models[name] = folders.work / name
        shutil.rmtree(models[name], ignore_errors=True)
        command = [*SIDELIGHT, "export", models["not exported"], models[name], *options]
        yield Row(f"`sidelight export`: {name}", cost_of(command, folders.work).seconds, "s")
    yield from _in_python(folders, models)
    yield from _on_the_command_line(folders, models)
