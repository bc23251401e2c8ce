"""What all readers share: numbered lines in, and posts or failures out."""

import codecs
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import webencodings

from ..errors import SidelightError

STANDARD_INPUT = Path("-")
# Stands for a bad byte until its line is known. No decoder gives a lone surrogate.
_BAD_BYTE = "\udcff"
codecs.register_error("sidelight", lambda error: (_BAD_BYTE, getattr(error, "end", 0)))


@dataclass(frozen=True)
class Line:
    number: int
    text: str


@dataclass(frozen=True)
class Failure:
    """Stands where a post could not be read, so that a caller may go on with the rest."""

    location: str
    reason: str


@contextmanager
def open_binary(path: Path) -> Iterator[io.BufferedReader]:
    stdin: Any = sys.stdin
    try:
        with io.BufferedReader(stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
            yield file
    except OSError as error:
        raise SidelightError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def numbered_lines(
    file: io.BufferedReader, path: Path, encoding: str = "utf-8", remedy: str = ""
) -> Iterator[Line]:
    """A byte-order mark overrides `encoding`. `remedy` adds to the message for a bad byte."""
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    name = webencodings.decode(file.peek(3)[:3], fallback, "replace")[1].codec_info.name
    for number, text in enumerate(io.TextIOWrapper(file, name, "sidelight"), start=1):
        if _BAD_BYTE in text:
            raise SidelightError(
                f"{path}, line {number}: character {text.index(_BAD_BYTE) + 1} is not "
                f"{name.upper()} text. Save the file again as UTF-8{remedy}."
            )
        # Files that were joined have a mark where each began.
        yield Line(number, text.removesuffix("\n").removeprefix("\ufeff"))


def attempt[Built](
    location: str, build: Callable[..., Built], *arguments: object
) -> Built | Failure:
    try:
        return build(*arguments)
    except SidelightError as error:
        return Failure(location, str(error))
