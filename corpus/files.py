"""Files that are whole or absent, their hashes, and the cache folder that projects share."""

import errno
import hashlib
import json
import os
import sqlite3
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import platformdirs
from tqdm import tqdm

from .errors import SidelightError

_FACTS_AT_ONCE = 256


def cache_folder() -> Path:
    moved = os.environ.get("SIDELIGHT_CACHE")
    return Path(moved).expanduser() if moved else platformdirs.user_cache_path("sidelight")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        scratch.touch()
        usual_mode = scratch.stat().st_mode
        yield scratch
        scratch.chmod(usual_mode)  # safetensors puts a file there that only its owner can read.
        scratch.replace(path)
    except Exception as error:
        # HDF5, FAISS and safetensors each have their own error for it.
        if os.strerror(errno.ENOSPC) in str(error):
            raise SidelightError(
                f"The disk is full, so {path} was not written. Make room, and run again."
            ) from None
        raise
    finally:
        scratch.unlink(missing_ok=True)


def without_place(name: str) -> str:
    """A name as an artifact may hold it: of an absolute path, only the last part."""
    path = Path(name).expanduser()
    return f"./{path.name}" if path.is_absolute() else name


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def read_versioned(path: Path, version: int, remedy: str) -> dict[str, Any]:
    """Read one of our own JSON files, which all carry a `version`, up to this one."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        found = content["version"]
    except FileNotFoundError:
        raise SidelightError(f"{path} is missing. {remedy}") from None
    except (ValueError, KeyError, TypeError):
        raise SidelightError(f"{path} is damaged, or not Sidelight's. {remedy}") from None
    if found not in range(1, version + 1):
        raise SidelightError(
            f"{path} has format version {found}, and this Sidelight reads version {version}. "
            "Upgrade Sidelight."
        )
    return content


def digest(value: Any) -> str:
    """The hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def number_of(value: Any) -> int:
    """Its digest as a number that fits a tensor or a seed."""
    return int(digest(value)[:15], 16)


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def remembered(table: str) -> Iterator[sqlite3.Connection]:
    """A key-value table in the cache, for facts that are slow to find again."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    path = cache_folder() / "files.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=120)) as connection, connection:
            connection.execute(
                f"create table if not exists {table} (key text primary key, value text)"
            )
            yield connection
    except sqlite3.DatabaseError as error:
        raise SidelightError(
            f"{path} cannot be used ({error}). Make room on its disk, or delete it."
        ) from None


def find_once(table: str, files: Mapping[str, Path], find: Callable[[Path], str]) -> dict[str, str]:
    """A fact of each file, by its key. What is found is kept as it goes, so a stop loses little."""
    with remembered(table) as known:
        query = f"select key, value from {table} where key = ?"
        facts = dict(row for key in files for row in known.execute(query, [key]))
    unseen = [key for key in files if key not in facts]
    with ThreadPoolExecutor(4) as pool, tqdm(desc=table, total=len(unseen), delay=2) as bar:
        for keys in (unseen[n : n + _FACTS_AT_ONCE] for n in range(0, len(unseen), _FACTS_AT_ONCE)):
            fresh = dict(zip(keys, pool.map(find, map(files.__getitem__, keys)), strict=True))
            with remembered(table) as known:
                known.executemany(f"replace into {table} values (?, ?)", fresh.items())
            facts |= fresh
            bar.update(len(fresh))
    return facts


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
