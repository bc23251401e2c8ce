"""`sidelight cache`: the size of the shared cache, and clearing it."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from ...corpus.cache_folder import cache_folder
from ...evaluation.tables import format_table


def run(
    clear: Annotated[bool, typer.Option("--clear", help="Delete the cached features.")] = False,
) -> None:
    """Show the size of the cache that your projects share."""

    if clear:
        clear_features()
    print(describe_cache())


def describe_cache() -> str:
    root = cache_folder()
    parts = sorted(root.glob("features/*")) + sorted(root.glob("corpora/*")) + [root / "weights"]
    sizes = {part.relative_to(root).as_posix(): _size(part) for part in parts if part.is_dir()}
    sizes["all"] = sum(sizes.values())
    return format_table([[str(root), "MiB"], *([k, f"{v / 2**20:,.1f}"] for k, v in sizes.items())])


def clear_features() -> None:
    """Only what can be computed again. Corpora and weights may have been put there by hand."""
    if (features := cache_folder() / "features").exists():
        shutil.rmtree(features, onerror=_raise_unless_in_use)


def _raise_unless_in_use(function: Any, path: str, details: Any) -> None:
    """Another project may be adding and renaming files."""
    if details[1].errno not in (errno.ENOENT, errno.ENOTEMPTY):
        raise details[1]


def _size(folder: Path) -> int:
    size = 0
    for parent, _, files in os.walk(folder):
        for file in files:
            with suppress(FileNotFoundError):
                size += Path(parent, file).stat().st_size
    return size
