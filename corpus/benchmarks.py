"""The public benchmarks, downloaded from their sources at pinned commits into the cache."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from tqdm import tqdm

from .atomic import write_text
from .cache_folder import cache_folder
from .download import NotAtSource, download
from .errors import SidelightError
from .post import write_posts
from .readers import read_posts
from .recipes import BENCHMARKS, MNRE_COMMIT, Source, descriptions_in, product_posts
from .settings import SPLITS, CorpusSettings

log = logging.getLogger(__name__)


def locate(settings: CorpusSettings, *, pictures: bool) -> CorpusSettings:
    """The corpus as local paths. A benchmark is downloaded first, with `pictures` those too."""
    if settings.name is None:
        return settings
    benchmark, folder = BENCHMARKS[settings.name], _folder(settings.name)
    files = _download_files(benchmark.texts, folder)
    if benchmark.tables:
        tables, files = files, [folder / "posts.jsonl"]
        if not files[0].exists():
            write_posts(files[0], (post for table in tables for post in product_posts(table)))
    splits = dict(zip(SPLITS, files, strict=False))
    images = settings.images
    if images is None:
        # Written last, so it also says that every picture has been asked for.
        missing, cached = folder / "missing.txt", folder / "images"
        if pictures and benchmark.pictures and not missing.exists():
            names = {n for file in splits.values() for p in read_posts(file) for n in p.images}
            absent = _download_pictures(benchmark.pictures, sorted(names), cached)
            write_text(missing, "".join(f"{name}\n" for name in absent))
            log.warning("%d pictures are missing at the source; see %s.", len(absent), missing)
        if missing.exists() or (not benchmark.pictures and cached.is_dir()):
            images = str(cached)
        elif pictures:
            raise SidelightError(
                "MNRE's pictures cannot be downloaded by a program. Follow the link in "
                f"https://github.com/thecharm/MNRE/blob/{MNRE_COMMIT}/mnre_image/README.md and "
                f"unpack the whole pictures, not the object crops, into {cached}, or set "
                "corpus.images to their folder. To do without them: `sidelight preset text`."
            )
    return CorpusSettings.model_validate(
        {k: str(v) for k, v in splits.items()} | {"images": images}
    )


def descriptions_of(name: str) -> str | None:
    """The benchmark's machine-made descriptions, if it has any, as a file of captions."""
    if not (source := BENCHMARKS[name].descriptions):
        return None
    files = _download_files(source, _folder(name))
    texts = {key: text for file in files for key, text in descriptions_in(file).items() if text}
    return "".join(f"{picture}\t{text}\n" for picture, text in texts.items())


def _folder(name: str) -> Path:
    return cache_folder() / "corpora" / name


def _download_files(source: Source, folder: Path) -> list[Path]:
    return [
        download(_url(source.folder, name), folder / name, sha256)
        for name, sha256 in source.files.items()
    ]


def _url(folder: str, name: str) -> str:
    root = os.environ.get("SIDELIGHT_MIRROR", "https://raw.githubusercontent.com")
    return f"{root.rstrip('/')}/{folder}/{quote(name)}"


def _download_pictures(sources: Sequence[str], names: list[str], folder: Path) -> list[str]:
    """Returns the names that no source has."""

    def arrives(name: str) -> bool:
        file = f"{name.removesuffix('.jpg')}.jpg"
        for source in sources:
            with suppress(NotAtSource):
                download(_url(source, file), folder / file, progress=False)
                return True
        return False

    with ThreadPoolExecutor(8) as pool:
        arrived = list(tqdm(pool.map(arrives, names), "pictures", len(names)))
    if not any(arrived):
        raise SidelightError(
            f"{_url(sources[0], '')} has none of the pictures. Get them another way, and set "
            "corpus.images to their folder."
        )
    return [name for name, there in zip(names, arrived, strict=True) if not there]
