"""The cache folder that projects share, and its tables of facts that are slow to find."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs
from tqdm import tqdm

from .errors import SidelightError

_FACTS_AT_ONCE = 256


def cache_folder() -> Path:
    moved = os.environ.get("SIDELIGHT_CACHE")
    return Path(moved).expanduser() if moved else platformdirs.user_cache_path("sidelight")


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
