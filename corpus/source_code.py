"""The source files that a module runs, and their hash. Nothing is imported to find them."""

import ast
from collections.abc import Iterable
from functools import cache
from importlib.util import decode_source
from pathlib import Path

from .hashing import digest


def imported_files(files: Iterable[Path], root: Path | None = None) -> list[Path]:
    """`files` and all that they import, relatively or from `root`, in a fixed order."""
    found, waiting = {}, list(files)
    while waiting:
        if (file := waiting.pop()) not in found:
            found[file] = None
            waiting += _imports(file, root, file.stat().st_mtime_ns)
    return list(found)


def hash_sources(files: Iterable[Path]) -> str:
    """The same wherever the files lie, and whichever line ends git gave them."""
    return digest([decode_source(file.read_bytes()) for file in files])


@cache
def _imports(file: Path, root: Path | None, modified: int) -> list[Path]:
    files = []
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, parent = getattr(node, "level", 0), getattr(node, "module", None) or ""
            if base := file.parents[level - 1] if level else root:
                for dotted in (parent, *(f"{parent}.{alias.name}" for alias in node.names)):
                    path = base.joinpath(*dotted.split("."))
                    files += filter(Path.is_file, [Path(f"{path}.py"), path / "__init__.py"])
    return files
