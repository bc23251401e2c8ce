"""What all readers share: numbered lines in, and posts or failures out."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from ..errors import SidelightError
from ..post import Post

STANDARD_INPUT = Path("-")


@dataclass(frozen=True)
class Line:
    number: int
    text: str


@dataclass(frozen=True)
class Failure:
    """Stands where a post could not be read, so that a caller may go on with the rest."""

    place: str
    reason: str


def numbered_lines(path: Path) -> Iterator[Line]:
    try:
        with (
            nullcontext(io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig"))
            if path == STANDARD_INPUT
            else path.open(encoding="utf-8-sig") as file
        ):
            for number, text in enumerate(file, start=1):
                yield Line(number, text.removesuffix("\n"))
    except UnicodeDecodeError:
        raise SidelightError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise SidelightError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def attempt(line: int, build: Callable[..., Post], *arguments: object) -> Post | Failure:
    try:
        return build(*arguments)
    except SidelightError as error:
        return Failure(f"line {line}", str(error))
