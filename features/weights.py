"""Pretrained models, by hub name or folder, and the exact revision that each one is."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..corpus.errors import SidelightError
from ..corpus.files import hash_path

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_SUBFOLDERS = ["*/*"]


def model_folder(name: str, setting: str, revision: str | None = None) -> Path:
    """The folder of a model, downloaded if need be. `setting` is the parameter that names it."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder

    from huggingface_hub import snapshot_download

    def fetch(patterns: list[str], offline: bool) -> Path:
        return Path(
            snapshot_download(
                name,
                revision=revision,
                allow_patterns=patterns,
                ignore_patterns=_SUBFOLDERS,
                local_files_only=offline,
            )
        )

    def download(offline: bool) -> Path:
        # Repositories hold the same weights in several formats: take one.
        folder = fetch([*_SMALL_FILES, "*.safetensors"], offline)
        if not any(folder.glob("*.safetensors")):
            folder = fetch([*_SMALL_FILES, "pytorch_model*.bin"], offline)
            if not any(folder.glob("pytorch_model*.bin")):
                raise FileNotFoundError("it holds no weights")
        return folder

    try:
        # What is on disk wins, so that a new upload to the hub never changes features mid-project.
        return download(offline=True)
    except Exception:
        pass
    try:
        return download(offline=False)
    except Exception as error:
        raise SidelightError(
            f"{setting} is {name}, which is no folder here and cannot be downloaded "
            f"({_first_line(error)}). Check the name, or get the files of "
            f"https://huggingface.co/{name} another way, put them in a folder, and set {setting} "
            "to that folder."
        ) from None


def revision_of(path: Path) -> str:
    """The commit of a hub download, or the hash of the user's own file or folder."""
    from_hub = path.parent.name == "snapshots" and re.fullmatch("[0-9a-f]{40}", path.name)
    return path.name if from_hub else hash_path(path)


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
