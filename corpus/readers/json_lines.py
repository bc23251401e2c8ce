"""One object per line, as JSON or as a Python literal."""

import ast
import json
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import SidelightError
from ..post import Post
from . import objects
from .lines import Failure, Line, attempt
from .reading import Reading


def recognises(text: str) -> bool:
    return text.lstrip().startswith("{")


def read(lines: Iterable[Line], reading: Reading) -> Iterator[Post | Failure]:
    parsed = (attempt(f"line {line.number}", _parse, line) for line in lines if line.text.strip())
    return objects.read(parsed, reading)


def _parse(line: Line) -> tuple[str, Any]:
    try:
        return f"line {line.number}", json.loads(line.text)
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", "it is too deep or too long")
    try:
        # Literals only: nothing is run. Through JSON, so that sets and bytes are refused.
        return f"line {line.number}", json.loads(json.dumps(ast.literal_eval(line.text.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise SidelightError(
            f"this is not JSON ({problem}). Put each post on one line, as one object."
        ) from None
