"""CSV and TSV, with commas, semicolons or tabs."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from ..post import MAX_CHARACTERS, Post
from . import table
from .lines import Failure, Line
from .reading import Reading

_DELIMITERS = "\t;,"
csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_CHARACTERS))


def read(lines: Iterator[Line], reading: Reading, path: Path) -> Iterator[Post | Failure] | None:
    """None if the lines are no table."""
    top = list(islice(lines, 1 + table.ROWS_ABOVE_A_HEADER))
    cells = {d: [_cells(line.text[:10_000], d) for line in top] for d in _DELIMITERS}
    headers = [
        (index, delimiter)
        for delimiter, rows in cells.items()
        if (index := table.find_header(rows, reading)) is not None
        # A header of one cell shows no delimiter; a spreadsheet would have used commas.
        and (len(rows[index]) > 1 or delimiter == ",")
    ]
    if not headers:
        rows = max(cells.values(), key=lambda rows: sum(map(len, rows)))
        index = max(range(len(rows)), key=lambda index: (len(rows[index]) > 1, -index))
        if len(rows[index]) < 2:
            return None
        raise table.no_text_column(f"{path}, line {top[index].number}", rows[index], reading)
    index, delimiter = min(headers, key=lambda header: header[0])
    header = _cells(top[index].text, delimiter)
    padded = f"{delimiter} " in top[index].text
    rows = _rows(chain(top[index + 1 :], lines), delimiter, padded, len(header))
    return table.read(f"{path}, line {top[index].number}", header, rows, reading)


def _cells(text: str, delimiter: str) -> list[str]:
    return next(csv.reader([text], delimiter=delimiter), [])


def _rows(
    lines: Iterator[Line], delimiter: str, padded: bool, columns: int
) -> Iterator[tuple[str, list[str]] | Failure]:
    again: deque[Line] = deque()
    taken: list[Line] = []

    def take() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            yield line.text + "\n"

    while True:
        taken.clear()
        try:
            # Strict, or one stray quote would swallow the rows after it without a word.
            reader = csv.reader(take(), delimiter=delimiter, strict=True, skipinitialspace=padded)
            if (row := next(reader, None)) is None:
                return
            problem = "a quote runs on into rows" if _are_rows(taken, delimiter, columns) else None
        except csv.Error as error:
            row, problem = [], str(error)
        first = taken[0]
        if problem is None:
            yield f"line {first.number}", row
        elif delimiter == "\t" and first.text.count("\t") == columns - 1:
            # Most programs quote nothing in TSV, and then a quote is a part of the text.
            again.extendleft(reversed(taken[1:]))
            yield f"line {first.number}", first.text.split("\t")
        else:
            yield Failure(
                f"lines {first.number} to {taken[-1].number}",
                f"the quotes do not pair up ({problem}). Save the table from a spreadsheet as CSV.",
            )


def _are_rows(lines: Sequence[Line], delimiter: str, columns: int) -> bool:
    """Whether the lines of one quoted row would each be a whole row without the quotes."""
    rows = [line.text.split(delimiter) for line in lines if line.text.strip()]
    if len(rows) < 2 or columns < 2:
        return False
    if delimiter == "\t":
        return all(len(row) == columns for row in rows)
    # Texts hold commas, so the lines must also start with an id or a date.
    return all(
        len(row) >= columns and row[0].strip("0123456789-/.: TZ") == "" != row[0] for row in rows
    )
