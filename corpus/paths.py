"""Paths as projects and artifacts store them, so that they can move."""

import os
from pathlib import Path


def portable_path(path: Path, project: Path) -> str:
    """From the project, so that both can move together. A far, absolute path stays as it is."""
    project, whole = project.resolve(), path.parent.resolve() / path.name
    beside = whole.is_relative_to(project.parent) and project.parent != Path(project.anchor)
    if path.is_absolute() and not (beside or whole.is_relative_to(project)):
        return path.as_posix()
    return Path(os.path.relpath(whole, project)).as_posix()


def without_folder(name: str) -> str:
    """A name as an artifact may hold it: of an absolute path, only the last part."""
    path = Path(name).expanduser()
    return f"./{path.name}" if path.is_absolute() else name


def user_path(name: str) -> Path:
    """An experiment runs in a copy of the project, and DVC_ROOT is the project itself."""
    path, root = Path(name).expanduser(), os.environ.get("DVC_ROOT")
    return root / path if root and not path.exists() and (root / path).exists() else path
