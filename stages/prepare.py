"""The posts of each split and, apart from them, the distinct pictures."""

import logging
from pathlib import Path

from ..corpus.captions import CaptionFile
from ..corpus.check import count_rows, findings
from ..corpus.errors import SidelightError
from ..corpus.hashing import hash_path
from ..corpus.labelled import read_labelled
from ..corpus.partial import (
    joined,
    labelled_for,
    question,
    types_in,
    unmarked_types,
    with_given_types,
)
from ..corpus.paths import user_path
from ..corpus.picture_manifest import PictureManifest
from ..corpus.post import Post, write_posts
from ..corpus.readers import Reading
from ..corpus.settings import SPLITS, CorpusSettings
from ..corpus.splits import complete_splits, load_assignments, save_assignments, take_fraction
from ..evaluation.tables import format_table
from ..models.labels import labels_for
from . import layout
from .manifest import SourceManifest
from .params import Params
from .user_files import corpus_paths

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    manifest, corpus, settings = (
        SourceManifest.load(layout.SOURCE_MANIFEST),
        corpus_paths(params.corpus),
        params.prepare,
    )
    given = _given_splits(params.corpus, corpus, manifest)
    # Before any post is set aside, so that no setting of this stage reruns a picture stage.
    pictures = PictureManifest.of(
        (p for posts in given.values() for p in posts), manifest.pictures.hashes
    )
    assignments = load_assignments(layout.SPLITS)
    choice = f"seed {settings.seed}, held_out {settings.held_out}, given {' '.join(given)}"
    splits = complete_splits(given, pictures.keys_of, settings, assignments.setdefault(choice, {}))
    splits["train"] = take_fraction(splits["train"], settings.train_fraction, settings.seed)
    labels_for(params.model.task, splits["train"])  # Refuses before hours go into pictures.
    file = user_path(params.captions.file or "")
    captions = CaptionFile(file) if params.captions.is_imported and file.is_file() else None
    log.info("%s", format_table(count_rows(splits)))
    for finding in findings(splits, manifest.pictures, captions):
        log.warning("%s", finding)
    for split, posts in splits.items():
        write_posts(layout.posts(split), posts)
    save_assignments(layout.SPLITS, assignments)
    pictures.save(layout.PICTURES)


def _given_splits(
    named: CorpusSettings, located: CorpusSettings, manifest: SourceManifest
) -> dict[str, list[Post]]:
    """Among several files, one that never uses a common type is taken as unlabelled for it."""
    files, names = {}, {}
    for split in SPLITS:
        for key, path in located.files(split).items():
            name = named.files(split).get(key, path)
            posts = _read(Path(path), manifest.files[key].content, located.reading())
            files[name] = with_given_types(posts, name, named.types)
            names.setdefault(split, []).append(name)
    if any(len(some) > 1 for some in names.values()):
        types = types_in(post for posts in files.values() for post in posts)
        for name, unmarked in unmarked_types(files).items():
            asked = question(name, files[name], unmarked)
            log.warning("%s Until then, it is taken as not labelled for that.", asked)
            files[name] = labelled_for(files[name], types.keys() - unmarked)
    splits = {split: joined([files[name] for name in some]) for split, some in names.items()}
    for split, posts in splits.items():
        if copies := sum(len(files[name]) for name in names[split]) - len(posts):
            log.warning(
                "corpus.%s: %d posts give way to their copy in a later file.", split, copies
            )
    return splits


def _read(path: Path, hashed: str, reading: Reading) -> list[Post]:
    posts = read_labelled(path, reading)
    for remark in reading.remarks(path):
        log.warning("%s", remark)
    if hash_path(path) != hashed:
        raise SidelightError(f"{path} changed after `sources` read it. Run `dvc repro` again.")
    return posts
