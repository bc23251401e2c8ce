"""Finding the user's own code, which a parameter names as `my_module:MyClass`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .errors import SidelightError
from .source_code import imported_files

PLUGIN_NAME = r"\w+(\.\w+)*:\w+"


def import_class(name: str, setting: str) -> Any:
    module, _, attribute = name.partition(":")
    file = _module_file(name, setting)
    with _working_folder_importable():
        found = getattr(import_module(module), attribute, None)
    if found is None:
        raise SidelightError(f"{setting} is {name}, but {file} has no {attribute}.")
    return found


def plugin_files(name: str, setting: str) -> list[Path]:
    """The module's file, and all that it imports from its own tree of folders."""
    file, module = _module_file(name, setting), name.partition(":")[0]
    return imported_files([file], file.parents[module.count(".") + (file.name == "__init__.py")])


@contextmanager
def _working_folder_importable() -> Iterator[None]:
    # Last, and only for a moment, so that the project's folders never shadow a library.
    sys.path.append(str(Path.cwd()))
    try:
        yield
    finally:
        sys.path.remove(str(Path.cwd()))


def _module_file(name: str, setting: str) -> Path:
    module, spec = name.partition(":")[0], None
    with _working_folder_importable(), suppress(ModuleNotFoundError, ValueError):
        spec = find_spec(module)
    if not (spec and spec.origin):
        raise SidelightError(
            f"{setting} is {name}, but there is no module {module}. Put "
            f"{module.replace('.', '/')}.py in the working folder, or install it."
        )
    return Path(spec.origin)
