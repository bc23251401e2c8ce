"""The labelling loop's commands with a public tagger, from start to end, on few and many posts."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

from sidelight.corpus.post import Post, write_posts
from sidelight.corpus.readers import read_posts

from .harness import SIDELIGHT, Folders, Row, cost_of

_TAGGER = "dslim/bert-base-NER"


def rows(folders: Folders) -> Iterator[Row]:
    work = folders.work / "commands"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    tweets = read_posts(folders.corpus("twitter2015")["corpus.test"])
    pictures = sorted((folders.data / "twitter2015/images").iterdir())

    def file(posts: list[Post]) -> Path:
        write_posts(work / "posts.jsonl", posts)
        return work / "posts.jsonl"

    def timed(title: str, *arguments: Any) -> Row:
        (work / "out").unlink(missing_ok=True)
        (work / "out.config.xml").unlink(missing_ok=True)
        cost = cost_of([*SIDELIGHT, *arguments], work)
        return Row(f"{title}, in {cost.mebibytes:.0f} MiB", cost.seconds, "s")

    yield timed("`export`", "export", _TAGGER, "exported")
    models = {"tagger": _TAGGER, "export": "exported"}
    for (name, model), count in product(models.items(), (10, 1000)):
        given = [model, "--output", "out", "--input", file([Post(p.text) for p in tweets[:count]])]
        yield timed(f"`predict` with the {name}, {count} posts", "predict", *given)
        tenth = f"--count={count // 10}"
        yield timed(f"`pick` with the {name}, a tenth of {count} posts", "pick", *given, tenth)
    for some in (pictures[:1], pictures):
        posts = file([Post("Look", image=str(picture)) for picture in some])
        command = ["predict", _TAGGER, "--ocr", "--output", "out", "--input", posts]
        yield timed(f"`predict --ocr`, {len(some)} pictures", *command)
    for count in (1000, 200_000):
        dated = [
            replace(post, id=n, extra={"date": str(date(2024, 1, 1) + timedelta(n % 365))})
            for n, post in enumerate(islice(cycle(tweets), count))
        ]
        yield timed(f"`count`, {count} posts", "count", file(dated), "--output", "counts.csv")
