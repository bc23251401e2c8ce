"""Files with one object per line, as JSON or as a Python literal."""

import ast
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..errors import SidelightError
from ..post import Post
from .lines import Failure, Line, attempt


def parse_row(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", "it is too deep or too long")
    try:
        # Literals only: nothing is run. Through JSON, so that sets and bytes are refused.
        return json.loads(json.dumps(ast.literal_eval(text.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise SidelightError(
            f"this is not JSON ({problem}). Put each post on one line, as one object."
        ) from None


def read_rows(lines: Iterable[Line], build: Callable[[Any], Post]) -> Iterator[Post | Failure]:
    for line in lines:
        if line.text.strip():
            yield attempt(line.number, lambda text: build(parse_row(text)), line.text)
