"""`sidelight score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ...evaluation.files import score_files
from ...evaluation.tables import score_table
from .options import Encoding


def run(
    gold: Path,
    predicted: Path,
    against: Annotated[
        Path | None, typer.Option(metavar="OTHER", help="A second system's predictions.")
    ] = None,
    encoding: Encoding = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Score any system's predictions, or compare two systems."""

    scores = score_files(gold, predicted, against, encoding)
    print(json.dumps(scores, ensure_ascii=False, indent=1) if as_json else score_table(scores))
