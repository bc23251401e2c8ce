"""`sidelight convert`."""

import logging
from pathlib import Path

from ...corpus.errors import SidelightError
from ...corpus.labelled import merge_copies
from ...corpus.readers import read_posts
from ...corpus.readers.reading import Reading
from .options import Encoding, ImageColumn, Tags, TextColumn, comma_separated

log = logging.getLogger(__name__)


def run(
    file: Path,
    text_column: TextColumn = None,
    image_column: ImageColumn = None,
    tags: Tags = None,
    encoding: Encoding = None,
) -> None:
    """Print any corpus file as JSON Lines posts."""

    reading = Reading(text_column, image_column, comma_separated(tags), encoding=encoding)
    posts = merge_copies(read_posts(file, reading), file, reading)
    reading.notes["posts are unlabelled"] += sum(not post.entities_labelled for post in posts)
    for post in posts:
        print(post.to_json())
    for remark in reading.remarks(file):
        log.warning("%s", remark)
    if not posts:
        raise SidelightError(f"{file} holds no posts. Did its export fail?")
