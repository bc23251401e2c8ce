"""Predicting a file of posts: streamed, batched, and past any post that fails."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from ..corpus.errors import SidelightError
from ..corpus.files import digest
from ..corpus.post import Post
from ..corpus.readers import Failure
from .extractor import Extractor
from .formats import Format, Outcome, make_format
from .output import Progress, ResumableOutput
from .requests import Request, RequestMaker

log = logging.getLogger(__name__)

Item = Request | Failure


def requests_from(
    posts: Iterable[Post | Failure], maker: RequestMaker, source: str
) -> Iterator[Item]:
    for number, post in enumerate(posts, start=1):
        try:
            yield (
                replace(post, place=f"{source}, {post.place}")
                if isinstance(post, Failure)
                else maker(post)
            )
        except SidelightError as error:
            yield Failure(f"{source}, post {number}", str(error))


def write_predictions(
    extractor: Extractor, items: Iterable[Item], form_name: str, output: Path | None, job: str
) -> Progress:
    """Write to `output`, or to standard output. `job` identifies the models and the options."""
    items, first = _peek(iter(items))
    form = make_format(form_name, first)
    if output is None:
        stream = sys.stdout.buffer
        return _write(extractor, items, form, stream, Progress(job), lambda _: stream.flush())
    target = ResumableOutput(output, job)
    with target.locked() as start:
        if _hash(islice(items, start.posts), "") != start.seen:
            raise target.refusal("holds the predictions of other posts")
        if start.posts:
            log.info("%s has %d posts already; carrying on.", output, start.posts)
        with target.opened(start) as file:
            return _write(extractor, items, form, file, start, lambda now: target.record(file, now))


def _peek(items: Iterator[Item]) -> tuple[Iterator[Item], Post | None]:
    """All the items, and the first post among them."""
    passed = []
    for item in items:
        passed.append(item)
        if isinstance(item, Request):
            return chain(passed, items), item.post
    return iter(passed), None


def _write(
    extractor: Extractor,
    items: Iterator[Item],
    form: Format,
    file: BinaryIO,
    progress: Progress,
    record: Callable[[Progress], None],
) -> Progress:
    pending = "" if progress.size else form.opening
    with tqdm(initial=progress.posts, unit=" posts", delay=1, mininterval=1) as bar:
        for chunk in extractor.chunks(
            items, lambda item: item if isinstance(item, Request) else None
        ):
            outcomes = list(_outcomes(extractor, chunk, progress.posts + 1))
            failed = [outcome for outcome in outcomes if outcome.error]
            for outcome in failed:
                bar.write(f"post {outcome.number}: {outcome.error}", file=sys.stderr)
            written = file.write((pending + "".join(map(form.render, outcomes))).encode())
            pending = ""
            progress = Progress(
                job=progress.job,
                posts=progress.posts + len(chunk),
                failures=progress.failures + len(failed),
                size=progress.size + written,
                seen=_hash(chunk, progress.seen),
            )
            record(progress)
            bar.update(len(chunk))
    file.write((pending + form.closing).encode())
    file.flush()
    return progress


def _outcomes(extractor: Extractor, chunk: list[Item], first: int) -> Iterator[Outcome]:
    results = iter(extractor.run([item for item in chunk if isinstance(item, Request)]))
    for number, item in enumerate(chunk, start=first):
        if isinstance(item, Failure):
            yield Outcome(number, None, f"{item.place}: {item.reason}")
        else:
            result = next(results)
            error = result.problem and f"{result.problem} The post was read without its picture."
            yield Outcome(number, result.post, error)


def _hash(items: Iterable[Item], seen: str) -> str:
    for item in items:
        own = item.reason if isinstance(item, Failure) else [item.post.to_json(), item.caption]
        seen = digest([seen, own])
    return seen
