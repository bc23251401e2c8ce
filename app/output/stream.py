"""Predicting a file of posts: streamed, batched, and past any post that fails."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from tqdm import tqdm

from ...corpus.errors import SidelightError
from ...corpus.hashing import digest, hash_files
from ...corpus.post import Post
from ...corpus.readers import Failure, Reading, stream_posts
from ...corpus.readers.lines import STANDARD_INPUT, open_binary
from ...inference.requests import Request, RequestMaker
from ..api import Extractor
from .formats import Format, Outcome
from .resumable import Progress, ResumableOutput

log = logging.getLogger(__name__)

Item = Request | Failure


@contextmanager
def with_fields(source: Path, reading: Reading) -> Iterator[tuple[Path, list[str]]]:
    """The fields that pass through, of all posts, and a path from which to read the posts again."""
    with tempfile.TemporaryDirectory() as folder:
        if source == STANDARD_INPUT or source.is_fifo():
            copy = Path(folder, "input")
            with open_binary(source) as stream, copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
            source = copy
        posts = (post for post in stream_posts(source, reading) if isinstance(post, Post))
        fields = list(dict.fromkeys(name for post in posts for name in post.extra))
        reading.notes.clear()
        yield source, fields


def requests_from(
    posts: Iterable[Post | Failure], maker: RequestMaker, source: str
) -> Iterator[Item]:
    for number, post in enumerate(posts, start=1):
        try:
            yield (
                replace(post, location=f"{source}, {post.location}")
                if isinstance(post, Failure)
                else maker(post)
            )
        except SidelightError as error:
            yield Failure(f"{source}, post {number}", str(error))


def write_predictions(
    extractor: Extractor, items: Iterable[Item], form: Format, output: Path | None, job: str
) -> Progress:
    """Write to `output`, or to standard output. `job` identifies the models and the options."""
    items = iter(items)
    items = chain(list(islice(items, 1)), items)  # An input that cannot be read changes nothing.
    # A table's header counts as a picture does: if it has changed, what follows is written again.
    start = Progress(job, pictures_hash=digest(form.opening))
    if output is None:
        return _write(extractor, items, form, start, _print, track=False)
    target = ResumableOutput(output, job)
    with target.locked() as batches:
        kept, again = [], []
        current = start
        for batch in batches:
            chunk = list(islice(items, batch.posts - current.posts))
            current = _with_input(extractor, current, chunk)
            if current.posts_hash != batch.posts_hash:
                raise target.refusal("holds the predictions of other posts")
            if current.pictures_hash == batch.pictures_hash:
                kept.append(batch)
            else:
                again += chunk
        if batches:
            log.info("%s has %d posts that still hold.", output, kept[-1].posts if kept else 0)
        target.restart(kept)
        start = kept[-1] if kept else start
        return _write(extractor, chain(again, items), form, start, target.write, track=True)


def _print(data: bytes, _: Progress | None) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _write(
    extractor: Extractor,
    items: Iterator[Item],
    form: Format,
    progress: Progress,
    write: Callable[[bytes, Progress | None], None],
    *,
    track: bool,
) -> Progress:
    opening = "" if progress.posts else form.opening
    with tqdm(initial=progress.posts, unit=" posts", delay=1, mininterval=1) as bar:
        for chunk in extractor.chunks(
            items, lambda item: item if isinstance(item, Request) else None
        ):
            first = progress.posts + 1
            progress = _with_input(extractor, progress, chunk) if track else progress
            outcomes = list(_outcomes(extractor, chunk, first))
            failed = [outcome for outcome in outcomes if outcome.error]
            for outcome in failed:
                bar.write(f"post {outcome.number}: {outcome.error}", file=sys.stderr)
            data, opening = (opening + "".join(map(form.render, outcomes))).encode(), ""
            failures = progress.failures + len(failed)
            progress = replace(progress.after(data), posts=outcomes[-1].number, failures=failures)
            write(data, progress)
            bar.update(len(chunk))
    write((opening + form.closing).encode(), None)
    return progress


def _outcomes(extractor: Extractor, chunk: list[Item], first: int) -> Iterator[Outcome]:
    results = iter(extractor.run([item for item in chunk if isinstance(item, Request)]))
    for number, item in enumerate(chunk, start=first):
        if isinstance(item, Failure):
            yield Outcome(number, None, f"{item.location}: {item.reason}")
        else:
            result = next(results)
            error = result.problem
            if error and extractor.can_read(item):
                error += " The post was read without that picture."
            yield Outcome(number, result.post, error)


def _with_input(extractor: Extractor, progress: Progress, chunk: Sequence[Item]) -> Progress:
    """Adds the chunk's posts and the content of their pictures to the hashes."""
    posts = [item.reason if isinstance(item, Failure) else item.post.to_json() for item in chunk]
    requests = [item for item in chunk if isinstance(item, Request)]
    given = [picture for request in requests for picture in request.pictures]
    sources = [picture.source if extractor.opens(picture) else None for picture in given]
    files = [source for source in sources if isinstance(source, Path) and source.is_file()]
    hashes = dict(zip(map(str, files), hash_files(files), strict=True))
    pictures = [[hashes.get(str(source)) for source in sources], [p.caption for p in given]]
    return replace(
        progress,
        posts=progress.posts + len(chunk),
        posts_hash=digest([progress.posts_hash, posts]),
        pictures_hash=digest([progress.pictures_hash, pictures]),
    )
