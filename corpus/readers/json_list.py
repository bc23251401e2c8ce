"""One JSON list: Label Studio's export, or the rows of any format that JSON Lines can hold."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import SidelightError
from ..post import Post
from . import label_studio, native, pairs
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
    of_pairs = any(map(pairs.matches, items[:1]))
    posts = _posts(items, of_pairs, reading)
    yield from pairs.merged(posts) if of_pairs else posts


def _posts(items: list[Any], of_pairs: bool, reading: Reading) -> Iterator[Post | Failure]:
    for number, item in enumerate(items, start=1):
        try:
            reader = pairs if of_pairs else label_studio if label_studio.matches(item) else native
            if post := reader.post_of(item, reading):
                yield post
        except SidelightError as error:
            yield Failure(f"item {number}", str(error))
