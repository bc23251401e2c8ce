"""`sidelight cache`: the size of the shared cache, and clearing it."""

import shutil
from pathlib import Path

from ..corpus.files import cache_folder
from ..evaluation.tables import format_table


def describe_cache() -> str:
    root = cache_folder()
    parts = sorted(root.glob("features/*")) + sorted(root.glob("corpora/*")) + [root / "weights"]
    sizes = {part.relative_to(root).as_posix(): _size(part) for part in parts if part.is_dir()}
    sizes["all"] = sum(sizes.values())
    return format_table([[str(root), "MiB"], *([k, f"{v / 2**20:,.1f}"] for k, v in sizes.items())])


def clear_features() -> None:
    """Only what can be computed again. Corpora and weights may have been put there by hand."""
    if (features := cache_folder() / "features").exists():
        shutil.rmtree(features)


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
