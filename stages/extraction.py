"""What the picture stages share: find each picture, go through the cache, write the store."""

from functools import partial
from pathlib import Path

from ..corpus.benchmarks import locate
from ..corpus.catalogue import Catalogue
from ..corpus.errors import SidelightError
from ..corpus.files import digest, hash_file
from ..corpus.pictures import open_picture
from ..features.cache import Job, cached_records
from ..features.extractors import Recipe
from ..features.record import Record, View
from ..features.store import Store, write_store
from . import layout
from .index import Index
from .params import Params


def extract_pictures(stage: str, params: Params, *, with_boxes: bool = False) -> None:
    catalogue = Catalogue.load(layout.PICTURES)
    keys = catalogue.with_pixels if params.is_on(stage) else []
    files = Index.load(layout.INDEX).pictures.files
    folder = Path(locate(params.corpus, pictures=False).images or "")
    regions = Store(layout.features("regions")) if with_boxes else None
    jobs = {}
    for key in keys:
        found = regions.get(key, "boxes") if regions else None
        content = digest([key, found["boxes"].tolist()]) if found else key
        path = folder / files[catalogue.names[key][0]]
        jobs[key] = Job(content, partial(_view, path, key, found))
    write_features(stage, params, jobs)


def write_features(stage: str, params: Params, jobs: dict[str, Job]) -> None:
    settings = getattr(params, stage)
    # With nothing to read there is no need for weights, so none are downloaded.
    recipe = Recipe.resolve(stage, settings) if jobs else Recipe(stage, settings, None, None)
    records = cached_records(recipe, list(jobs.values())) if jobs else []
    write_store(layout.features(stage), recipe.origin, list(jobs), records)


def write_ready(stage: str, params: Params, records: dict[str, Record]) -> None:
    """For records that no model has to compute, which stay out of the cache."""
    origin = Recipe.resolve(stage, getattr(params, stage)).origin
    write_store(layout.features(stage), origin, list(records), records.values())


def _view(path: Path, key: str, regions: Record | None) -> View:
    if not path.is_file():
        raise SidelightError(
            f"{path} is not here, and this stage has no features of it in the cache. Put the "
            "pictures back, or undo the change that made the stage run and `dvc checkout`."
        )
    if hash_file(path) != key:
        raise SidelightError(f"{path} changed after `sources` read it. Run `dvc repro` again.")
    return View.of(open_picture(path), regions)
