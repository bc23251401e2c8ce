"""Finding the user's own code, which `model.fusion: my_module:MyFusion` names."""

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


def module_file(module: str) -> Path | None:
    with _working_folder_importable():
        try:
            spec = find_spec(module)
        except ModuleNotFoundError:
            return None
    return Path(spec.origin) if spec and spec.origin else None


def import_class(name: str) -> Any:
    module, _, attribute = name.partition(":")
    file = module_file(module)
    if file is None:
        raise SidelightError(
            f"model.fusion is {name}, but there is no module {module}. Put "
            f"{module.replace('.', '/')}.py in the working folder, or install it."
        )
    with _working_folder_importable():
        found = getattr(import_module(module), attribute, None)
    if found is None:
        raise SidelightError(f"model.fusion is {name}, but {file} has no {attribute}.")
    return found
