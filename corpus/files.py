"""Files that are whole or absent, their hashes, and the cache folder that projects share."""

import hashlib
import json
import os
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from .errors import SidelightError


def cache_folder() -> Path:
    moved = os.environ.get("SIDELIGHT_CACHE")
    return Path(moved).expanduser() if moved else platformdirs.user_cache_path("sidelight")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def read_versioned(path: Path, version: int, remedy: str) -> dict[str, Any]:
    """Read one of our own JSON files, which all carry a `version`."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        found = content["version"]
    except FileNotFoundError:
        raise SidelightError(f"{path} is missing. {remedy}") from None
    except (ValueError, KeyError, TypeError):
        raise SidelightError(f"{path} is damaged, or not Sidelight's. {remedy}") from None
    if found != version:
        raise SidelightError(
            f"{path} has format version {found}, and this Sidelight reads version {version}. "
            "Upgrade Sidelight."
        )
    return content


def digest(value: Any) -> str:
    """The hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def remembered(table: str) -> Iterator[sqlite3.Connection]:
    """A key-value table in the cache, for facts that are slow to find again."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache_folder() / "files.sqlite", timeout=120)) as connection:
        connection.execute(f"create table if not exists {table} (key text primary key, value text)")
        with connection:
            yield connection


def hash_files(paths: Iterable[Path]) -> list[str]:
    """Hash files, reading only those that changed since they were last hashed."""
    hashes: list[str] = []
    fresh: list[tuple[str, str]] = []
    with remembered("hashes") as known:
        for path in paths:
            stat = path.stat()
            # ctime catches an edit that restores the size and the modification time.
            key = digest([str(path.absolute()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
            row = known.execute("select value from hashes where key = ?", [key]).fetchone()
            hashes.append(row[0] if row else hash_file(path))
            if not row:
                fresh.append((key, hashes[-1]))
        known.executemany("insert or replace into hashes values (?, ?)", fresh)
    return hashes


def hash_path(path: Path) -> str:
    """The hash of a file, or of the files that lie directly in a folder."""
    if path.is_file():
        return hash_files([path])[0]
    files = sorted(file for file in path.iterdir() if file.is_file())
    return digest(dict(zip((file.name for file in files), hash_files(files), strict=True)))
