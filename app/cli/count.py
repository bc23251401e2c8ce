"""`sidelight count`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ...corpus.atomic import write_text
from ...corpus.dates import DateOrder
from ...corpus.errors import SidelightError
from ...corpus.readers import Reading, read_posts
from ..counting import HEADER, daily_counts, read_aliases
from ..output.spreadsheets import BYTE_ORDER_MARK, csv_rows, write_workbook


def run(
    found: Annotated[list[Path], typer.Argument(help="What `sidelight predict` wrote.")],
    date_column: Annotated[str | None, typer.Option(help="The field with the post's date.")] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="Of dates like 03/04/2024.")] = None,
    aliases: Annotated[Path | None, typer.Option(help="A table of `alias` and `name`.")] = None,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="Leave out what scores less.")] = 0,
    output: Annotated[Path | None, typer.Option(help="Write here, as .csv or .xlsx.")] = None,
) -> None:
    """Print the number of posts per day, type and name, as CSV."""
    if output and output.suffix.lower() not in (".csv", ".xlsx"):
        raise SidelightError(f"--output is {output}. Name a .csv or an .xlsx file.")
    if output and output.exists() and not _holds_counts(output):
        raise SidelightError(f"{output} exists, and is no table of counts. Choose another file.")
    counts = daily_counts(
        found,
        read_aliases(aliases) if aliases else {},
        date_column=date_column,
        date_order=date_order,
        min_score=min_score,
    )
    if output and output.suffix.lower() == ".xlsx":
        write_workbook(output, [HEADER, *counts])
    elif output:
        write_text(output, BYTE_ORDER_MARK + csv_rows([HEADER, *counts]))
    else:
        sys.stdout.buffer.write((BYTE_ORDER_MARK + csv_rows([HEADER, *counts])).encode())


def _holds_counts(path: Path) -> bool:
    """Only an earlier table is replaced: never the export, nor one with columns added."""
    try:
        rows = read_posts(path, Reading(text_column="name"))
    except SidelightError:
        return False
    return all({"name", *row.extra} == set(HEADER) for row in rows)
