"""CoNLL columns: a token and a tag per line, perhaps under an `IMGID:` line."""

from collections.abc import Iterable, Iterator

from ..post import Post
from ..tags import is_tag, join_tokens, tags_to_spans
from .lines import Failure, Line, attempt
from .reading import Reading

_PICTURE = "IMGID:"
_DOCUMENT = "-DOCSTART-"


def recognises(text: str) -> bool:
    if text.lstrip().startswith("{") and text.rstrip().endswith("}"):
        return False
    return text.startswith((_PICTURE, _DOCUMENT)) or _is_token(_columns(text))


def is_comment(text: str) -> bool:
    """A token may start with # too, but then it has a tag."""
    return text.startswith(("# ", "// ")) and not _is_token(_columns(text))


def read(lines: Iterable[Line], reading: Reading) -> Iterator[Post | Failure]:
    block: list[Line] = []
    for line in lines:
        blank = not line.text.strip() or line.text.startswith(_DOCUMENT)
        if blank or _names_picture(line.text):
            yield from _read_block(block, reading)
            block = []
        if not blank:
            block.append(line)
    yield from _read_block(block, reading)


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


def _read_block(block: list[Line], reading: Reading) -> Iterator[Post | Failure]:
    image, tokens, tags = None, [], []
    for line in block:
        columns = _columns(line.text)
        if _is_token(columns):
            tokens.append(columns[0])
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
        yield attempt(block[0].number, _post, image, tokens, tags, reading)


def _post(image: str | None, tokens: list[str], tags: list[str], reading: Reading) -> Post:
    spans = tags_to_spans(tags)
    stray = sum(tags[span.start][0] in "IEL" for span in spans)
    reading.notes["inner tags continue no entity, and each starts one"] += stray
    text, entities = join_tokens(tokens, spans)
    return Post(text, image=image, entities=entities)
