"""Tables as CSV or .xlsx, in which a spreadsheet takes no text for a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ...corpus.atomic import replacing
from ...corpus.errors import SidelightError
from ...corpus.words import encodable

# Without it, Excel takes UTF-8 for the system's code page.
BYTE_ORDER_MARK = "\ufeff"
_MOST_ROWS = 2**20
_NEGATIVE = re.compile(r"-\d+([.,]\d+)*([eE][-+]?\d+)?%?")


def _cell(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula, as every @handle does."""
    if not isinstance(value, str) or _NEGATIVE.fullmatch(value):
        return value
    text = encodable(value)
    starts_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(
        tuple("=+-@＝＋－＠")
    )
    return f"'{text}" if starts_formula else text


def csv_rows(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    # Every text is quoted, so that a spreadsheet which splits at semicolons cannot cut one open.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def write_workbook(path: Path, rows: Sequence[Sequence[Any]]) -> None:
    """The first row is the header."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if len(rows) > _MOST_ROWS:
        raise SidelightError(
            f"A sheet holds {_MOST_ROWS:,} rows, and not {len(rows):,}. Write CSV."
        )
    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet()
    sheet.freeze_panes = "A2"
    for number, column in enumerate(zip(*rows[:100], strict=True), start=1):
        width = 2 + min(40, max(len(str(value)) for value in column))
        sheet.column_dimensions[get_column_letter(number)].width = width

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", encodable(value)))
        text.data_type, text.number_format = "s", "@"
        return text

    for row in rows:
        sheet.append(list(map(cell, row)))
    with replacing(path) as scratch:
        book.save(scratch)
