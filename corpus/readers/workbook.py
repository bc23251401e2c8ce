"""Excel's .xlsx: every visible sheet that has the text column."""

import io
import warnings
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..errors import SidelightError
from ..post import Post, as_whole
from . import table
from .lines import Failure
from .reading import Reading

SIGNATURE = b"PK\x03\x04"


def read(file: io.BufferedIOBase, reading: Reading, path: Path) -> Iterator[Post | Failure]:
    refusals, found = [], False
    for title, rows in _sheets(file, path):
        top = list(islice(rows, 1 + table.ROWS_ABOVE_A_HEADER))
        index = table.find_header(top, reading)
        if index is None:
            header = max(top, key=table.width, default=[])
            if table.width(header):
                refusals.append(table.no_text_column(f"{path}, sheet {title}", header, reading))
            continue
        found, body = True, enumerate(chain(top[index + 1 :], rows), start=index + 2)
        located = ((f"sheet {title}, row {number}", row) for number, row in body)
        yield from table.read(f"{path}, sheet {title}", top[index], located, reading)
    if refusals and not found:
        raise refusals[0]
    reading.notes["sheets have no text column, and are left out"] += len(refusals)


def _sheets(file: Any, path: Path) -> Iterator[tuple[str, Iterator[list[Any]]]]:
    import openpyxl

    def damaged(error: Exception) -> SidelightError:
        return SidelightError(
            f"{path} is no whole .xlsx workbook ({error!s:.100}). Save it again, or as CSV."
        )

    def rows(sheet: Any) -> Iterator[list[Any]]:
        sheet.reset_dimensions()  # Some programs state too few rows, and the rest would be lost.
        try:
            yield from ([_value(cell) for cell in row] for row in sheet.values)
        except Exception as error:
            raise damaged(error) from None

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except Exception as error:  # Its errors share no other base.
        raise damaged(error) from None
    return ((s.title, rows(s)) for s in book.worksheets if s.sheet_state == "visible")


def _value(cell: Any) -> Any:
    """As JSON can hold it."""
    from openpyxl.utils.escape import unescape

    if isinstance(cell, str):
        return unescape(cell)
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, date | time | timedelta):
        return str(cell)
    return "" if cell is None else as_whole(cell)
