"""`sidelight compare`."""

import sys
from typing import Annotated

import typer

from ...evaluation.comparison import compare
from ..output.comparison import render_comparison
from ..project.comparing import named_rows, run_rows
from .options import KeepWeights, Seeds, TableForm, seed_numbers


def run(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME [KEY=VALUE]…",
            help="Presets, each with any changes.",
        ),
    ],
    seeds: Seeds = "1,2,3",
    form: TableForm = "markdown",
    keep_weights: KeepWeights = False,
    ensemble: Annotated[
        bool, typer.Option("--ensemble", help="Add a row for the majority of each row's seeds.")
    ] = False,
) -> None:
    """Run presets over several seeds as DVC experiments, and print one table."""
    rows, numbers = named_rows(names), seed_numbers(seeds)
    runs = run_rows(rows, numbers, keep_weights=keep_weights, ensembles=ensemble)
    sys.stdout.buffer.write(render_comparison(compare(runs), form).encode())
