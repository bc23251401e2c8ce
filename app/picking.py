"""Choosing the posts that are most worth labelling, and making Label Studio tasks of them."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from PIL import Image
from tqdm import tqdm

from ..corpus.duplicates import normalised
from ..corpus.errors import SidelightError
from ..corpus.pictures import open_picture
from ..corpus.post import Post
from ..corpus.words import split_words
from ..inference.predictor import Prediction
from ..inference.requests import Request
from ..inference.selection import select
from .api import Extractor, Result
from .output.label_studio import previews, task_of

log = logging.getLogger(__name__)


def unlabelled_pool(posts: Sequence[Post], skipped: Iterable[Post]) -> list[Post]:
    """One of each set of twins, and no twin of a skipped post.

    Where only some of the posts have labels, those are skipped too.
    """
    labelled = [post for post in posts if post.entities_labelled]
    skipped = [*skipped, *(labelled if len(labelled) < len(posts) else [])]
    seen, pool = {"", *(normalised(post.text) for post in skipped)}, []
    for post in posts:
        if (key := normalised(post.text)) not in seen and split_words(post.text):
            seen.add(key)
            pool.append(post)
    return pool


def pick_tasks(
    extractor: Extractor,
    requests: Sequence[Request],
    count: int,
    types: Sequence[str],
    *,
    pictures: bool,
) -> list[dict[str, Any]]:
    """Only `types` are pre-annotated. A task's score falls from 1 as the model gets less sure."""
    if not extractor.entity_labels:
        raise SidelightError("This model finds relations only. Pick with one that finds entities.")

    def results() -> Iterator[tuple[Request, Result]]:
        for chunk in extractor.chunks(requests, lambda request: request):
            yield from zip(chunk, extractor.run(chunk), strict=True)

    def tagging(item: tuple[Request, Result]) -> Prediction:
        assert item[1].tagging
        return item[1].tagging

    progress = tqdm(results(), total=len(requests), unit=" posts", delay=1, mininterval=1)
    tasks = []
    for request, result in select(progress, count, tagging):
        fields = result.post.to_dict() | (previews(list(_pictures(request))) if pictures else {})
        score = round(math.exp(-tagging((request, result)).entropy), 4)
        tasks.append(task_of(result.post.with_entities(lambda e: e.label in types), fields, score))
    return tasks


def _pictures(request: Request) -> Iterator[Image.Image]:
    for source in (picture.source for picture in request.pictures if picture.source):
        try:
            if isinstance(source, SidelightError):
                raise source
            yield open_picture(source)
        except SidelightError as error:
            log.warning("%s Its task goes without it.", error)
