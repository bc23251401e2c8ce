"""Rows of cells under a header: a text column, and perhaps a picture column."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from ..errors import SidelightError
from ..names import split_names
from ..post import Post
from .lines import Failure, attempt
from .reading import Reading

ROWS_ABOVE_A_HEADER = 10


def width(cells: Sequence[Any]) -> int:
    """Up to the last cell that holds something."""
    return max((n for n, cell in enumerate(cells, start=1) if str(cell).strip()), default=0)


def find_header(top: Sequence[Sequence[Any]], reading: Reading) -> int | None:
    """The header's index among the first rows.

    A title above it is narrower, or set off by an empty row. A row as wide as the one above it is
    data, even if a cell of it reads "text".
    """
    above = 0
    for index, cells in enumerate(top):
        if reading.text_key(list(map(str, cells))) and (above < width(cells) or above == 1):
            return index
        above = max(above, width(cells)) if width(cells) else 0
    return None


def no_text_column(location: str, header: Sequence[Any], reading: Reading) -> SidelightError:
    names = ", ".join(str(name).strip() for name in header[: width(header)])
    return SidelightError(
        f"{location}: there is no column {reading.text_column or 'text'}. The columns are: "
        f"{names:.400}. Name the one with the text in --text-column."
    )


def read(
    location: str,
    cells: Sequence[Any],
    rows: Iterable[tuple[str, Sequence[Any]] | Failure],
    reading: Reading,
) -> Iterator[Post | Failure]:
    """`cells` are the header's, which is at `location`. Each row comes with its own location."""
    names = [str(name).strip() or f"column {n}" for n, name in enumerate(cells[: width(cells)], 1)]
    header = ["id" if name.casefold() == "id" else name for name in names]
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise SidelightError(f"{location}: two columns are named {repeated[0]}. Rename one.")
    if reading.image_column and not reading.image_key(header):
        raise SidelightError(
            f"{location}: there is no column {reading.image_column}. "
            f"The columns are: {', '.join(header)}."
        )
    for row in rows:
        if isinstance(row, Failure):
            yield row
        elif width(row[1]):
            yield attempt(row[0], _post, header, row[1], reading)


def _post(header: list[str], row: Sequence[Any], reading: Reading) -> Post:
    if width(row) > len(header):
        raise SidelightError(
            f"the row has {width(row)} cells and the header {len(header)}. "
            "Name every column, and put quotes around a text that holds the delimiter."
        )
    fields = reading.renamed(dict(zip_longest(header, row[: len(header)], fillvalue="")))
    text, identifier, image = (str(fields.pop(key, "")) for key in ("text", "id", "image"))
    for taken in {"entities", "relations", "labelled_types"} & fields.keys():
        fields[f"original_{taken}"] = fields.pop(taken)
    return Post(text, id=identifier or None, image=split_names(image), extra=fields)
