"""Reading our own JSON files, which all carry their format's version."""

import json
from pathlib import Path
from typing import Any

from .errors import SidelightError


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
