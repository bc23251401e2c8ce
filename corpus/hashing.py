"""SHA-256 hashes of values, files and folders."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .cache_folder import find_once


def digest(value: Any) -> str:
    """The hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def number_of(value: Any) -> int:
    """Its digest as a number that fits a tensor or a seed."""
    return int(digest(value)[:15], 16)


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_files(paths: Iterable[Path]) -> list[str]:
    """Hash files, reading only those that changed since they were last hashed."""
    states = [(path, path.stat()) for path in paths]
    # ctime catches an edit that restores the size and the modification time.
    keys = [digest([str(p.absolute()), s.st_size, s.st_mtime_ns, s.st_ctime_ns]) for p, s in states]
    found = find_once("hashes", {k: p for k, (p, _) in zip(keys, states, strict=True)}, hash_file)
    return [found[key] for key in keys]


def hash_path(path: Path) -> str:
    """The hash of a file, or of the files that lie directly in a folder."""
    if path.is_file():
        return hash_files([path])[0]
    files = sorted(file for file in path.iterdir() if file.is_file())
    return digest(dict(zip((file.name for file in files), hash_files(files), strict=True)))
