"""The public benchmarks, downloaded from their sources at pinned commits into the cache."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from tqdm import tqdm

from .atomic import write_text
from .cache_folder import cache_folder
from .download import NotAtSource, download
from .errors import SidelightError
from .readers import read_posts
from .settings import CorpusSettings

log = logging.getLogger(__name__)

_UMT = "jefferyYu/UMT/f478ee65564b5532319a6cc643203149acfc5eed/data"
_MNRE = "354211ed7b8d066f989ade6fa6c4a387e3c6de81"


@dataclass(frozen=True)
class Benchmark:
    """Folders are `owner/repository/commit/path`. `splits` gives each file's name and SHA-256."""

    texts: str
    splits: dict[str, tuple[str, str]]
    pictures: str | None


BENCHMARKS = {
    "twitter2015": Benchmark(
        texts=f"{_UMT}/twitter2015",
        splits={
            "train": (
                "train.txt",
                "a6246e37aa1c8acd738747fa8257e01775f2a1cc0d4f36f82f9d41d6246ad6fa",
            ),
            "dev": (
                "valid.txt",
                "9dcc7f9df7331de3c9cdf67a3450e041c41c6254b5e43925c576e2dfaaabe2ad",
            ),
            "test": (
                "test.txt",
                "edb2665b89bfe58bca06a2c10b9b31cbfa95456135b6a4cbf55c872e48d9b8f9",
            ),
        },
        pictures="jinlanfu/NERmultimodal/6de7e3fbfde4f76d4ca8d35ba4bf6d12a8d61d1c/data/ner_img",
    ),
    "twitter2017": Benchmark(
        texts=f"{_UMT}/twitter2017",
        splits={
            "train": (
                "train.txt",
                "801e149e8635b19d66b4ec1212c329be340ada501b35c5fa55455fb6f53633be",
            ),
            "dev": (
                "valid.txt",
                "41b5db90cb32059c14c2c3ccd50845fb77f1e3d3e4f7d0c210a61bc507d8a73e",
            ),
            "test": (
                "test.txt",
                "a7d9e172ae85bd3e35276eb2b01ce223321bdc92a47b234e24305d72e7a05243",
            ),
        },
        pictures="CopotronicRifat/TwitterDataMABSA/7bac3a58e5d411baa86cd89b1390a063f82ffb98"
        "/twitter2017_images",
    ),
    "mnre": Benchmark(
        texts=f"thecharm/MNRE/{_MNRE}/mnre_txt",
        splits={
            "train": (
                "mnre_train.txt",
                "1cc34438a00e2a2db73e4eba297820f926f62abd1fddc693caa13c58b62428b7",
            ),
            "dev": (
                "mnre_val .txt",
                "c76865179b5678167b164c21fd25ed31f9a1416da393ac93ce70f32b00352b75",
            ),
            "test": (
                "mnre_test.txt",
                "f53c2f9b7739bea7d08aee4a91bfd6ec7432e1d0eeb83debf10f5d3291bc5215",
            ),
        },
        pictures=None,
    ),
}


def locate(settings: CorpusSettings, *, pictures: bool) -> CorpusSettings:
    """The corpus as local paths. A benchmark is downloaded first, with `pictures` those too."""
    if settings.name is None:
        return settings
    benchmark, folder = BENCHMARKS[settings.name], cache_folder() / "corpora" / settings.name
    splits = {
        split: download(_url(benchmark.texts, name), folder / name, sha256)
        for split, (name, sha256) in benchmark.splits.items()
    }
    images = settings.images
    if images is None:
        # Written last, so it also says that every picture has been asked for.
        missing, cached = folder / "missing.txt", folder / "images"
        if pictures and benchmark.pictures and not missing.exists():
            names = {n for file in splits.values() for p in read_posts(file) for n in p.images}
            absent = _download_pictures(benchmark.pictures, sorted(names), cached)
            write_text(missing, "".join(f"{name}\n" for name in absent))
            log.warning("%d pictures are missing at the source; see %s.", len(absent), missing)
        if missing.exists() or (benchmark.pictures is None and cached.is_dir()):
            images = str(cached)
        elif pictures:
            raise SidelightError(
                "MNRE's pictures cannot be downloaded by a program. Follow the link in "
                f"https://github.com/thecharm/MNRE/blob/{_MNRE}/mnre_image/README.md and unpack "
                f"the whole pictures, not the object crops, into {cached}, or set corpus.images to "
                "their folder. To do without them: `sidelight preset text`."
            )
    return CorpusSettings.model_validate(
        {k: str(v) for k, v in splits.items()} | {"images": images}
    )


def _url(folder: str, name: str) -> str:
    root = os.environ.get("SIDELIGHT_MIRROR", "https://raw.githubusercontent.com")
    return f"{root.rstrip('/')}/{folder}/{quote(name)}"


def _download_pictures(source: str, names: list[str], folder: Path) -> list[str]:
    """Returns the names that the source lacks."""

    def arrives(name: str) -> bool:
        try:
            download(_url(source, f"{name}.jpg"), folder / f"{name}.jpg", progress=False)
        except NotAtSource:
            return False
        return True

    with ThreadPoolExecutor(8) as pool:
        arrived = list(tqdm(pool.map(arrives, names), "pictures", len(names)))
    if not any(arrived):
        raise SidelightError(
            f"{_url(source, '')} has none of the pictures. Get them another way, and set "
            "corpus.images to their folder."
        )
    return [name for name, there in zip(names, arrived, strict=True) if not there]
