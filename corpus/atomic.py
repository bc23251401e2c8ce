"""Writing a file so that it is whole or absent."""

import errno
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import SidelightError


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


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")
