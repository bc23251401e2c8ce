"""Corpus files to posts. A file's first lines tell its format; its name does not."""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

from ..errors import SidelightError
from ..post import Post
from . import conll, json_list, native, pairs, table
from .lines import Failure, Line, numbered_lines
from .reading import Reading

__all__ = ["Failure", "Reading", "read_posts", "stream_posts"]

# In the order in which they are tried. A table comes last, since it has no mark of its own.
READERS = {
    "CoNLL columns": conll,
    "MNRE or OpenNRE rows": pairs,
    "a JSON list (Label Studio)": json_list,
    "JSON Lines (Sidelight, doccano, Hugging Face)": native,
}
_LINES_ABOVE_A_HEADER = 10
_FENCE = re.compile(r"```\w*\s*")


def stream_posts(path: Path, reading: Reading) -> Iterator[Post | Failure]:
    """Yield each post, or a failure in its place."""
    lines = dropwhile(_is_preamble, numbered_lines(path))
    first = next(lines, None)
    if first and _FENCE.fullmatch(first.text):  # Copied from a page, with the fence around it.
        lines = dropwhile(_is_preamble, (line for line in lines if line.text.strip() != "```"))
        first = next(lines, None)
    if first is None:
        return iter(())
    for reader in READERS.values():
        if reader.recognises(first.text):
            return reader.read(chain([first], lines), reading)
    return _read_table(path, [first, *islice(lines, _LINES_ABOVE_A_HEADER)], lines, reading)


def read_posts(path: Path, reading: Reading | None = None) -> list[Post]:
    """Read a whole file, and stop at its first mistake."""
    posts = []
    for post in stream_posts(path, reading or Reading()):
        if isinstance(post, Failure):
            raise SidelightError(f"{path}, {post.place}: {post.reason}")
        posts.append(post)
    return posts


def _is_preamble(line: Line) -> bool:
    return not line.text.strip() or conll.is_comment(line.text)


def _read_table(
    path: Path, top: list[Line], rest: Iterator[Line], reading: Reading
) -> Iterator[Post | Failure]:
    found = table.find_header(top, reading)
    if found is None:
        raise SidelightError(
            f"{path}, line {top[0].number}: {top[0].text!r:.60} starts no format that Sidelight "
            f"reads. It reads {', '.join(READERS)}, and CSV or TSV with a column "
            f"{reading.text_column or 'text'}; --text-column names another."
        )
    place, delimiter = found
    return table.read(chain(top[place:], rest), reading, delimiter, path)
