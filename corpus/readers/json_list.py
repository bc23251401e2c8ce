"""One JSON list: Label Studio's export, or the rows of any format that JSON Lines can hold."""

import json
import re
from collections.abc import Iterable, Iterator

from ..post import Post
from . import objects
from .lines import Failure, Line
from .reading import Reading


def recognises(text: str) -> bool:
    return re.match(r"\s*\[\s*(\{|\]|$)", text) is not None


def read(lines: Iterable[Line], reading: Reading) -> Iterator[Post | Failure]:
    lines = list(lines)
    try:
        items = json.loads("\n".join(line.text for line in lines))
    except (ValueError, RecursionError) as error:
        number = lines[0].number + getattr(error, "lineno", 1) - 1
        yield Failure(f"line {number}", f"this is not JSON ({getattr(error, 'msg', error)}).")
        return
    numbered = ((f"item {number}", item) for number, item in enumerate(items, start=1))
    yield from objects.read(numbered, reading)
