"""The posts of each split and, apart from them, the distinct pictures."""

import logging
from pathlib import Path

from ..corpus.benchmarks import locate
from ..corpus.captions import CaptionFile
from ..corpus.catalogue import Catalogue
from ..corpus.check import count_rows, findings
from ..corpus.errors import SidelightError
from ..corpus.files import hash_path
from ..corpus.post import Post, write_posts
from ..corpus.readers import Reading, read_posts
from ..corpus.settings import SPLITS
from ..corpus.splits import complete_splits, take_fraction
from ..evaluation.tables import format_table
from ..models.labels import labels_for
from . import layout
from .index import Index
from .params import Params

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    index = Index.load(layout.INDEX)
    corpus = locate(params.corpus, pictures=False)
    given = {
        split: _read(Path(file), index.files[f"corpus.{split}"].content, corpus.tags)
        for split in SPLITS
        if (file := getattr(corpus, split))
    }
    # Before any post is set aside, so that no setting of this stage reruns a picture stage.
    catalogue = Catalogue.of((p for posts in given.values() for p in posts), index.pictures.hashes)
    splits = complete_splits(given, catalogue.key_of, params.prepare)
    splits["train"] = take_fraction(
        splits["train"], params.prepare.train_fraction, params.prepare.seed
    )
    labels_for(params.model.task, splits["train"])  # Refuses before hours go into pictures.
    file = Path(params.captions.file or "")
    captions = CaptionFile(file) if params.captions.backend == "file" and file.is_file() else None
    log.info("%s", format_table(count_rows(splits)))
    for finding in findings(splits, index.pictures, captions):
        log.warning("%s", finding)
    for split, posts in splits.items():
        write_posts(layout.posts(split), posts)
    catalogue.save(layout.PICTURES)


def _read(path: Path, indexed: str, tags: list[str] | None) -> list[Post]:
    reading = Reading(tags=tags)
    posts = read_posts(path, reading)
    for remark in reading.remarks(path):
        log.warning("%s", remark)
    if hash_path(path) != indexed:
        raise SidelightError(f"{path} changed after `sources` read it. Run `dvc repro` again.")
    if not posts:
        raise SidelightError(f"{path} holds no posts. Set that split to another file, or to null.")
    return posts
