"""Parquet, whose rows may be those of any format that JSON Lines can hold."""

import io
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import SidelightError
from ..post import Post
from . import objects, token_rows
from .lines import Failure
from .reading import Reading

SIGNATURE = b"PAR1"
_ROWS_AT_ONCE = 256


def read(file: io.BufferedIOBase, reading: Reading, path: Path) -> Iterator[Post | Failure]:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file)
        rows = (row for batch in table.iter_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())
        located = ((f"row {number}", _plain(row)) for number, row in enumerate(rows, start=1))
        tags = reading.tags or _tag_names(table.schema_arrow.metadata or {})
        yield from objects.read(located, replace(reading, tags=tags))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise SidelightError(
            f"{path} is no whole Parquet file ({error!s:.100}). Write it again."
        ) from None


def _plain(row: dict[str, Any]) -> dict[str, Any]:
    """As JSON can hold it. A Hugging Face picture is known by its path, and bytes are dropped."""
    named = {key: _picture_names(value) for key, value in row.items()}
    text = json.dumps(named, default=lambda value: None if isinstance(value, bytes) else str(value))
    return json.loads(text, parse_constant=lambda _: None)


def _picture_names(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_picture_names, value))
    return value["path"] if isinstance(value, dict) and value.keys() == {"bytes", "path"} else value


def _tag_names(metadata: dict[bytes, bytes]) -> list[str] | None:
    """Hugging Face's datasets keep the names of integer tags in the schema."""
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    for key in token_rows.TAG_KEYS:
        match features.get(key):
            case {"feature": {"names": list(names)}}:
                return names
    return None
