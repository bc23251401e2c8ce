"""CoNLL columns: a token and a tag per line, perhaps under an `IMGID:` line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ..post import Post
from ..tags import is_tag, join_tokens, tags_to_spans
from .lines import Failure, Line, attempt
from .reading import Reading

_PICTURE = "IMGID:"
_DOCUMENT = "-DOCSTART-"
_NUMBER = re.compile(r"\d+([-.]\d+)?")
# The first posts tell which column holds the tokens.
_BLOCKS_AHEAD = 200


def recognises(text: str) -> bool:
    if text.lstrip().startswith("{") and text.rstrip().endswith("}"):
        return False
    return text.startswith((_PICTURE, _DOCUMENT)) or _is_token(_columns(text))


def is_comment(text: str) -> bool:
    """A token may start with # too, but then it has a tag."""
    return text.startswith(("# ", "// ")) and not _is_token(_columns(text))


def read(lines: Iterable[Line], reading: Reading) -> Iterator[Post | Failure]:
    blocks = _blocks(lines)
    top = list(islice(blocks, _BLOCKS_AHEAD))
    rows = [[c for line in block if _is_token(c := _columns(line.text))] for block in top]
    first = int(_is_numbered(rows))
    widths = Counter(len(columns) for block in rows for columns in block)
    width = max(widths, key=widths.__getitem__, default=2)
    if width > 2 + first and all(is_tag(columns[-2]) for block in rows for columns in block):
        reading.notes["file has several columns of tags; the last counts"] += 1
    for block in chain(top, blocks):
        yield from _read_block(block, first, width, reading)


def _blocks(lines: Iterable[Line]) -> Iterator[list[Line]]:
    block: list[Line] = []
    for line in lines:
        blank = not line.text.strip() or line.text.startswith(_DOCUMENT)
        if block and (blank or _names_picture(line.text)):
            yield block
            block = []
        if not blank:
            block.append(line)
    yield block


def _is_numbered(blocks: list[list[list[str]]]) -> bool:
    """Whether the first column counts the tokens, which then stand in the second."""
    rows = [columns for block in blocks for columns in block]
    numbered = all(len(c) > 2 and _NUMBER.fullmatch(c[0]) for c in rows)
    return numbered and any(len(block) > 1 for block in blocks)


def _columns(text: str) -> list[str]:
    # Only ASCII blanks separate columns: a no-break space can be a token.
    text = text.rstrip(" \t")
    if "\t" in text:
        return [column.strip(" ") or " " for column in text.lstrip("\t").split("\t")]
    return [column for column in text.split(" ") if column]


def _is_token(columns: list[str]) -> bool:
    return len(columns) > 1 and is_tag(columns[-1])


def _names_picture(text: str) -> bool:
    return text.startswith(_PICTURE) and not _is_token(_columns(text))


def _read_block(
    block: list[Line], first: int, width: int, reading: Reading
) -> Iterator[Post | Failure]:
    """`first` is the tokens' column, and `width` the usual number of columns."""
    image, tokens, tags = None, [], []
    for line in block:
        columns = _columns(line.text)
        if _is_token(columns):
            # Where spaces part the columns, a token that holds one makes the line wider.
            surplus = 0 if "\t" in line.text else max(0, len(columns) - width)
            start = min(first, len(columns) - 2)
            tokens.append(" ".join(columns[start : start + 1 + surplus]))
            tags.append(columns[-1])
        elif _names_picture(line.text):
            image = line.text.removeprefix(_PICTURE).strip() or None
        elif tokens or not is_comment(line.text):
            yield Failure(
                f"line {line.number}",
                f"expected a token and a tag such as O or B-PER, found {line.text!r:.60}.",
            )
            return
    if tokens or image:
        yield attempt(f"line {block[0].number}", _post, image, tokens, tags, reading)


def _post(image: str | None, tokens: list[str], tags: list[str], reading: Reading) -> Post:
    spans = tags_to_spans(tags)
    stray = sum(tags[span.start][0] in "IEL" for span in spans)
    reading.notes["inner tags continue no entity, and each starts one"] += stray
    text, entities = join_tokens(tokens, spans)
    return Post(text, image=image, entities=entities)
