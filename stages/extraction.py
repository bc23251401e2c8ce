"""The stage of every feature: keep the records that still hold, and compute the rest."""

import hashlib
import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..corpus.errors import SidelightError
from ..corpus.hashing import digest
from ..corpus.picture_manifest import PictureManifest
from ..corpus.pictures import open_picture
from ..features.cache import cached_records, open_workers
from ..features.declaration import Feature, TextFeature
from ..features.jobs import Job
from ..features.record import ImageInput, Record
from ..features.spec import ExtractorSpec
from ..features.store import Store, write_store
from . import layout
from .inputs import header_of, is_reusable, upstream_stores
from .manifest import SourceManifest, refuse_absent_folder
from .needs import needed_stages
from .params import Params
from .user_files import corpus_paths

log = logging.getLogger(__name__)


def run(name: str, params: Params) -> None:
    folder = layout.features(name)
    if name not in needed_stages(params):
        # What is there stays, since a teammate could not compute it again.
        log.info("%s: the model does not need it.", name)
        try:
            Store(folder)
        except SidelightError:
            write_store(folder, {})
        return
    feature, pictures = params.feature(name), PictureManifest.load(layout.PICTURES)
    upstream = upstream_stores(feature, params)
    header, previous = header_of(name, params, upstream), Store.intact_part(folder)
    previous = previous if previous and is_reusable(previous, header) else None
    if previous:
        header["provenance"] = previous.provenance

    subjects = {}
    for key in pictures.with_pixels if feature.needs_pixels else pictures.names:
        records = {
            source: store.get(key, *feature.reads[source]) for source, store in upstream.items()
        }
        records = {source: record for source, record in records.items() if record}
        if not feature.skips(records):
            subjects[key] = ImageInput(None, records, pictures.names[key])
    if isinstance(feature, TextFeature):
        texts = (text for subject in subjects.values() for text in feature.texts(subject.features))
        jobs = {digest(text): Job(digest(text), partial(str, text)) for text in texts if text}
    elif feature.needs_pixels:
        jobs = _picture_jobs(subjects, params)
    else:
        current = previous if previous and previous.header["corpus"] == header["corpus"] else None
        _write_uncached(name, feature, header, subjects, current)
        return
    _write_cached(name, params, header, jobs, previous)


def _write_uncached(
    name: str,
    feature: Feature,
    header: dict[str, Any],
    subjects: Mapping[str, ImageInput],
    current: Store | None,
) -> None:
    """For records that no model computes. With a `current` store, no file of the user's is read."""
    if current:
        records = {key: current.get(key) for key in subjects}
    else:
        spec = ExtractorSpec.resolve(name, feature)
        header["provenance"] = spec.provenance
        records = dict(zip(subjects, spec.load()(list(subjects.values())), strict=True))
    keys = [key for key, record in records.items() if record]
    write_store(layout.features(name), header, keys, records.__getitem__)


def _write_cached(
    name: str, params: Params, header: dict[str, Any], jobs: dict[str, Job], previous: Store | None
) -> None:
    folder, feature = layout.features(name), params.feature(name)
    if all(previous and key in previous for key in jobs):  # So no weights are downloaded.
        write_store(
            folder, header, list(jobs), lambda key: previous.get(key) if previous else {}, previous
        )
        return
    refuse_absent_folder(f"{name}.model", getattr(feature, "model", None) or "")
    # A GPU that is named for training need not be on the machine that extracts.
    device = "cpu" if params.train.device == "cpu" else "auto"
    spec = ExtractorSpec.resolve(name, feature, header["provenance"]["revision"], device)
    with open_workers(spec) as workers:
        precision = workers.spec.precision
        if previous and previous.provenance.get("precision", precision) != precision:
            log.warning("%s: this machine computes in %s, so all of it is redone.", name, precision)
            previous = None
        if not previous:
            header["provenance"] = workers.spec.provenance
        kept = previous or {}
        read = cached_records(workers, [job for key, job in jobs.items() if key not in kept])
        write_store(
            folder, header, list(jobs), lambda key: kept.get(key) or read(jobs[key]), previous
        )


def _picture_jobs(subjects: Mapping[str, ImageInput], params: Params) -> dict[str, Job]:
    files = SourceManifest.load(layout.SOURCE_MANIFEST).pictures.files
    folder, jobs = Path(corpus_paths(params.corpus).images or "").absolute(), {}
    for key, subject in subjects.items():
        arrays = [
            array.tolist() for record in subject.features.values() for array in record.values()
        ]
        read = partial(_read, folder / files[subject.names[0]], key, subject.features)
        jobs[key] = Job(digest([key, *arrays]) if arrays else key, read, _decode)
    return jobs


def _read(path: Path, key: str, features: Mapping[str, Record]) -> tuple[bytes, Any]:
    if not path.is_file():
        raise SidelightError(
            f"{path} is not here, and this stage has no features of it. Put the pictures back, or "
            "undo the change that made the stage run."
        )
    encoded = path.read_bytes()
    if hashlib.sha256(encoded).hexdigest() != key:
        raise SidelightError(f"{path} changed after `sources` read it. Run `dvc repro` again.")
    return encoded, features


def _decode(read: tuple[bytes, Any]) -> ImageInput:
    return ImageInput(open_picture(read[0]), read[1])
