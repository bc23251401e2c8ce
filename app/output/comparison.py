"""The table of `sidelight compare`, as Markdown, LaTeX or CSV."""

import re
from collections.abc import Sequence
from dataclasses import astuple
from statistics import mean, stdev
from typing import Any, Literal

from ...evaluation.comparison import Comparison
from ...evaluation.tables import over_seeds
from .spreadsheets import BYTE_ORDER_MARK, csv_rows

TableFormat = Literal["markdown", "latex", "csv"]
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
}


def render_comparison(rows: Sequence[Comparison], form: TableFormat) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row.scores))
    if form == "csv":
        return BYTE_ORDER_MARK + csv_rows(_numbers(rows, columns))
    header, *body = _texts(rows, columns)
    if form == "markdown":
        escaped = ([re.sub(r"[\\|*_<\[`&]", r"\\\g<0>", cell) for cell in row] for row in body)
        rule = ["---", "---", *["--:"] * (len(header) - 2)]
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *escaped))
    top, *lines = (
        " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\"
        for row in (header, *body)
    )
    begin = r"\begin{tabular}{ll" + "r" * (len(header) - 2) + "}"
    return "\n".join([begin, r"\hline", top, r"\hline", *lines, r"\hline", r"\end{tabular}", ""])


def _texts(rows: Sequence[Comparison], columns: Sequence[str]) -> list[list[str]]:
    seeds = len(rows[0].scores["F1"])
    covered = "seeds and posts" if seeds > 1 else "posts"
    table = [[f"test, {seeds} seed{'s' * (seeds > 1)}", "task", *columns]]
    table[0] += [f"F1 against the first (95% interval over {covered})", "minutes to train"]
    for row in rows:
        gain = row.difference
        table.append(
            [
                *(row.title, row.task),
                *(over_seeds(row.scores.get(name, []), 1) for name in columns),
                f"{gain.value:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})" if gain else "-",
                "-" if row.minutes is None else f"{row.minutes:.1f}",
            ]
        )
    return table


def _numbers(rows: Sequence[Comparison], columns: Sequence[str]) -> list[list[Any]]:
    names = [title for name in columns for title in (name, f"{name} sd")]
    table = [["name", "task", "seeds", *names, "difference", "low", "high", "minutes"]]
    for row in rows:
        figures: list[float | None] = []
        for values in (row.scores.get(name, []) for name in columns):
            figures += [mean(values) if values else None, stdev(values) if values[1:] else None]
        figures += [*(astuple(row.difference) if row.difference else [None] * 3), row.minutes]
        rounded: list[Any] = [figure and round(figure, 2) for figure in figures]
        table.append([row.title, row.task, len(row.scores["F1"]), *rounded])  # type: ignore
    return table
