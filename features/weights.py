"""Pretrained models, by hub name or folder, and the exact revision that each one is."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..corpus.cache_folder import remembered
from ..corpus.errors import SidelightError
from ..corpus.hashing import hash_path

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_SUBFOLDERS = ["*/*"]
# transformers patches torch for the whole process while it builds a model, so one loads at a time.
LOADING = threading.RLock()
_COMMIT = re.compile("[0-9a-f]{40}")


def model_folder(name: str, setting: str, revision: str | None = None) -> Path:
    """The folder of a model, downloaded if need be. `setting` is the parameter that names it."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    if revision and not _COMMIT.fullmatch(revision):  # Never a stranger's model of that name.
        raise SidelightError(
            f"The model needs the weights that were in the folder {name}, its {setting}. Put that "
            "folder, unchanged, in the working folder."
        )

    from huggingface_hub import snapshot_download

    def download(commit: str | None, offline: bool) -> Path:
        # Repositories hold the same weights in several formats: take one.
        for weights in ("*.safetensors", "pytorch_model*.bin"):
            folder = Path(
                snapshot_download(
                    name,
                    revision=commit,
                    allow_patterns=[*_SMALL_FILES, weights],
                    ignore_patterns=_SUBFOLDERS,
                    local_files_only=offline,
                )
            )
            if any(folder.glob(weights)):
                return folder
        raise FileNotFoundError("it holds no weights")

    # A name keeps the commit of its first use, so that a new upload never changes features. Until
    # then the hub is asked, since another program may have fetched only some of the files.
    with remembered("models") as known:
        first_use = known.execute("select value from models where key = ?", [name]).fetchone()
    if first_use:
        revision = revision or first_use[0]
        with suppress(Exception):
            return download(revision, offline=True)
    try:
        folder = download(revision, offline=False)
    except Exception as error:
        raise SidelightError(
            f"{setting} is {name}, which is no folder here and cannot be downloaded "
            f"({_first_line(error)}). Check the name, or get the files of "
            f"https://huggingface.co/{name} another way, put them in a folder, and set {setting} "
            "to that folder."
        ) from None
    with remembered("models") as known:
        known.execute("insert or ignore into models values (?, ?)", [name, folder.name])
    return folder


def revision_of(path: Path) -> str:
    """The commit of a hub download, or the hash of the user's own file or folder."""
    if path.parent.name == "snapshots" and _COMMIT.fullmatch(path.name):
        revision = path.name
    else:
        revision = hash_path(path)
    with remembered("places") as known:
        known.execute("replace into places values (?, ?)", [revision, str(path.absolute())])
    return revision


def local_weights(revision: str | None) -> Path | None:
    """Where this machine last had these weights, since artifacts hold no absolute path."""
    with remembered("places") as known:
        row = known.execute("select value from places where key = ?", [revision]).fetchone()
    path = Path(row[0]) if row else None
    return path if path and path.exists() and revision_of(path) == revision else None


@contextmanager
def loading(name: object, setting: str) -> Iterator[None]:
    """Turn a library's failure to load a model into a message with the remedy."""
    try:
        yield
    except SidelightError:
        raise
    except Exception as error:
        raise SidelightError(
            f"{name} cannot be loaded as {setting} ({_first_line(error)}). "
            "docs/parameters.md lists the kinds of model that each backend takes."
        ) from None


def _first_line(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]
