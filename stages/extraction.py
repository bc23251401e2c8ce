"""What the picture stages share: find each picture, go through the cache, write the store."""

import hashlib
from functools import partial
from pathlib import Path

from ..corpus.catalogue import Catalogue
from ..corpus.errors import SidelightError
from ..corpus.files import digest
from ..corpus.pictures import open_picture
from ..features.cache import cached_records, open_workers
from ..features.extractors import Recipe
from ..features.jobs import Job
from ..features.record import Record, View
from ..features.store import Store, write_store
from . import layout
from .index import Index, refuse_absent_folder
from .params import Params
from .user_files import corpus_paths


def extract_pictures(stage: str, params: Params, *, with_boxes: bool = False) -> None:
    catalogue = Catalogue.load(layout.PICTURES)
    keys = catalogue.with_pixels if params.is_on(stage) else []
    files = Index.load(layout.INDEX).pictures.files
    folder = Path(corpus_paths(params.corpus).images or "").absolute()
    regions = Store(layout.features("regions")) if with_boxes else None
    jobs = {}
    for key in keys:
        found = regions.get(key, "boxes") if regions else None
        content = digest([key, found["boxes"].tolist()]) if found else key
        read = partial(_read, folder, files[catalogue.names[key][0]], key, found)
        jobs[key] = Job(content, read, _view)
    write_features(stage, params, jobs)


def write_features(stage: str, params: Params, jobs: dict[str, Job]) -> None:
    settings = getattr(params, stage)
    if jobs:
        refuse_absent_folder(f"{stage}.model", getattr(settings, "model", ""))
    if not jobs:  # With nothing to read there is no need for weights, so none are downloaded.
        write_store(layout.features(stage), Recipe(stage, settings, None, None).origin, [], [])
        return
    # A GPU that is named for training need not be on the machine that extracts.
    recipe = Recipe.resolve(
        stage, settings, device="cpu" if params.train.device == "cpu" else "auto"
    )
    with open_workers(recipe) as workers:
        records = cached_records(workers, list(jobs.values()))
        write_store(layout.features(stage), workers.recipe.origin, list(jobs), records)


def write_ready(stage: str, params: Params, records: dict[str, Record]) -> None:
    """For records that no model has to compute, which stay out of the cache."""
    origin = Recipe.resolve(stage, getattr(params, stage)).origin
    write_store(layout.features(stage), origin, list(records), records.values())


def _read(folder: Path, file: str, key: str, regions: Record | None) -> tuple[bytes, Record | None]:
    path = folder / file
    if not path.is_file():
        raise SidelightError(
            f"{path} is not here, and this stage has no features of it in the cache. Put the "
            "pictures back, or undo the change that made the stage run and `dvc checkout`."
        )
    encoded = path.read_bytes()
    if hashlib.sha256(encoded).hexdigest() != key:
        raise SidelightError(f"{path} changed after `sources` read it. Run `dvc repro` again.")
    return encoded, regions


def _view(read: tuple[bytes, Record | None]) -> View:
    return View.of(open_picture(read[0]), read[1])
