"""Corpus files to posts. A file's first bytes or lines tell its format; its name does not."""

import io
import re
from collections.abc import Iterator
from itertools import chain, dropwhile
from pathlib import Path

from ..errors import SidelightError
from ..post import Post
from . import conll, delimited, json_lines, json_list, parquet, workbook
from .lines import Failure, Line, numbered_lines, open_binary
from .reading import Reading

__all__ = ["Failure", "Reading", "read_posts", "stream_posts"]

BINARY_READERS = {"Parquet": parquet, ".xlsx": workbook}
# In the order in which they are tried. A table comes last, since it has no mark of its own.
READERS = {"CoNLL columns": conll, "a JSON list": json_list, "JSON Lines": json_lines}
_FENCE = re.compile(r"```\w*\s*")
_NAME_THE_ENCODING = ", or name its encoding in --encoding or corpus.encoding, such as cp1252"


def stream_posts(path: Path, reading: Reading) -> Iterator[Post | Failure]:
    """Yield each post, or a failure in its place."""
    with open_binary(path) as file:
        for reader in BINARY_READERS.values():
            if file.peek(4).startswith(reader.SIGNATURE):
                # Both keep their table of contents at the end.
                whole = io.BytesIO(file.read()) if not file.seekable() else file
                yield from reader.read(whole, reading, path)
                return
        lines = numbered_lines(file, path, reading.encoding or "utf-8", _NAME_THE_ENCODING)
        yield from _read_text(lines, reading, path)


def read_posts(path: Path, reading: Reading | None = None) -> list[Post]:
    """Read a whole file, and stop at its first mistake."""
    posts = []
    for post in stream_posts(path, reading or Reading()):
        if isinstance(post, Failure):
            raise SidelightError(f"{path}, {post.location}: {post.reason}")
        posts.append(post)
    return posts


def _read_text(lines: Iterator[Line], reading: Reading, path: Path) -> Iterator[Post | Failure]:
    lines = dropwhile(_is_preamble, lines)
    first = next(lines, None)
    if first and _FENCE.fullmatch(first.text):  # Copied from a page, with the fence around it.
        lines = dropwhile(_is_preamble, (line for line in lines if line.text.strip() != "```"))
        first = next(lines, None)
    if first is None:
        return iter(())
    lines = chain([first], lines)
    for reader in READERS.values():
        if reader.recognises(first.text):
            return reader.read(lines, reading)
    if (posts := delimited.read(lines, reading, path)) is None:
        raise SidelightError(
            f"{path}, line {first.number}: {first.text!r:.60} starts no format that Sidelight "
            f"reads. It reads {', '.join([*READERS, *BINARY_READERS])}, and CSV or TSV with a "
            f"column {reading.text_column or 'text'}; --text-column names another."
        )
    return posts


def _is_preamble(line: Line) -> bool:
    return not line.text.strip() or conll.is_comment(line.text)
