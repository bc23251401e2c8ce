"""Finding the user's own code, which `model.fusion: my_module:MyFusion` names."""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..corpus.errors import SidelightError


@contextmanager
def _working_folder_importable() -> Iterator[None]:
    # Last, and only for a moment, so that the project's folders never shadow a library.
    sys.path.append(str(Path.cwd()))
    try:
        yield
    finally:
        sys.path.remove(str(Path.cwd()))


def _module_file(module: str) -> Path | None:
    with _working_folder_importable():
        try:
            spec = find_spec(module)
        except (ModuleNotFoundError, ValueError):
            return None
    return Path(spec.origin) if spec and spec.origin else None


def _named_file(name: str, setting: str) -> Path:
    module = name.partition(":")[0]
    if (file := _module_file(module)) is None:
        raise SidelightError(
            f"{setting} is {name}, but there is no module {module}. Put "
            f"{module.replace('.', '/')}.py in the working folder, or install it."
        )
    return file


def module_sources(name: str, setting: str) -> list[str]:
    """The text of the module, and of all that it imports from its own tree of folders."""
    file, module = _named_file(name, setting), name.partition(":")[0]
    root = file.parents[module.count(".") + (file.name == "__init__.py")]
    found, waiting = {}, [file]
    while waiting:
        if (file := waiting.pop()) in found:
            continue
        found[file] = file.read_bytes().decode(errors="replace")
        for node in ast.walk(ast.parse(file.read_bytes(), file)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                level, parent = getattr(node, "level", 0), getattr(node, "module", None) or ""
                base = file.parents[level - 1] if level else root
                for dotted in (parent, *(f"{parent}.{alias.name}" for alias in node.names)):
                    path = base.joinpath(*dotted.split("."))
                    waiting += filter(Path.is_file, [Path(f"{path}.py"), path / "__init__.py"])
    return [found[file] for file in sorted(found)]


def import_class(name: str) -> Any:
    module, _, attribute = name.partition(":")
    file = _named_file(name, "model.fusion")
    with _working_folder_importable():
        found = getattr(import_module(module), attribute, None)
    if found is None:
        raise SidelightError(f"model.fusion is {name}, but {file} has no {attribute}.")
    return found
