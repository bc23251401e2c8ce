"""CSV and TSV from a spreadsheet: a text column, and perhaps a picture column."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from ..errors import SidelightError
from ..post import MAX_CHARACTERS, Post
from .lines import Failure, Line, attempt
from .reading import Reading

_DELIMITERS = "\t;,"
csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_CHARACTERS))


def find_header(lines: Sequence[Line], reading: Reading) -> tuple[int, str] | None:
    """The header's place among the first lines, below any title, and the delimiter."""
    for place, line in enumerate(lines):
        cells = {d: next(csv.reader([line.text[:10_000]], delimiter=d), []) for d in _DELIMITERS}
        for delimiter, names in cells.items():
            if reading.text_key(names):
                # A header of one cell shows no delimiter; a spreadsheet would have used commas.
                return place, delimiter if len(names) > 1 else ","
    return None


def read(
    lines: Iterable[Line], reading: Reading, delimiter: str, path: Path
) -> Iterator[Post | Failure]:
    lines = iter(lines)
    top = next(lines)
    cells = next(csv.reader([top.text], delimiter=delimiter))
    while cells and not cells[-1].strip():
        cells.pop()
    names = [name.strip() or f"column {place}" for place, name in enumerate(cells, start=1)]
    header = ["id" if name.casefold() == "id" else name for name in names]
    if repeated := {name for name in header if header.count(name) > 1}:
        raise SidelightError(
            f"{path}, line {top.number}: two columns are named {min(repeated)}. Rename one."
        )
    if reading.image_column and not reading.image_key(header):
        raise SidelightError(
            f"{path}, line {top.number}: there is no column {reading.image_column}. "
            f"The columns are: {', '.join(header)}."
        )
    # Strict, or one stray quote would swallow the rows after it without a word.
    rows = csv.reader(
        (line.text + "\n" for line in lines),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=f"{delimiter} " in top.text,
    )
    while True:
        number = top.number + rows.line_num + 1
        try:
            row = next(rows, None)
        except csv.Error as error:
            yield Failure(
                f"lines {number} to {top.number + rows.line_num}",
                f"the quotes do not pair up ({error}). Save the table from a spreadsheet as CSV.",
            )
            continue
        if row is None:
            return
        if any(cell.strip() for cell in row):
            yield attempt(number, _post, header, row, reading)


def _post(header: list[str], row: list[str], reading: Reading) -> Post:
    if any(row[len(header) :]):
        raise SidelightError(
            f"the row has {len(row)} cells and the header {len(header)}. "
            "Put quotes around a text that holds the delimiter."
        )
    fields = reading.renamed(dict(zip_longest(header, row[: len(header)], fillvalue="")))
    own = {key: fields.pop(key, None) or None for key in ("id", "image")}
    for taken in {"entities", "relations"} & fields.keys():
        fields[f"original_{taken}"] = fields.pop(taken)
    image = own["image"] and (own["image"].strip() or None)
    return Post(fields.pop("text"), id=own["id"], image=image, extra=fields)
