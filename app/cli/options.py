"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ...corpus.errors import SidelightError

ModelName = Annotated[
    str, typer.Argument(help="A model or a token classifier: its folder, or its hub name.")
]
RelationModel = Annotated[
    str | None, typer.Option(metavar="MODEL", help="A second model, to relate the entities.")
]
Images = Annotated[Path | None, typer.Option(help="The folder of their pictures.")]
Captions = Annotated[Path | None, typer.Option(help="A file of their captions.")]
TextColumn = Annotated[str | None, typer.Option(help="The column or field with the text.")]
ImageColumn = Annotated[str | None, typer.Option(help="The one with the picture's name.")]
Device = Annotated[
    Literal["auto", "cpu", "cuda", "mps"], typer.Option(help="Where the model runs.")
]
Tags = Annotated[
    str | None, typer.Option(metavar="O,B-PER,…", help="The names of integer tags, in order.")
]
Encoding = Annotated[
    str | None, typer.Option(help="Of posts that are neither UTF-8 nor UTF-16, such as cp1252.")
]
TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Let the model import the code that it names.")
]
WithOcr = Annotated[
    bool, typer.Option("--ocr", help="Also give the text in each picture, and its entities.")
]
Types = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE=PER,LOC", help="The types that a file was labelled for, if not all."
    ),
]
Seeds = Annotated[str, typer.Option(help="Each row runs with each of these.")]
TableForm = Annotated[
    Literal["markdown", "latex", "csv"], typer.Option("--format", help="Of the table.")
]
KeepWeights = Annotated[
    bool, typer.Option("--keep-weights", help="Leave each run's model in DVC's cache.")
]


def seed_numbers(seeds: str) -> list[int]:
    numbers = comma_separated(seeds) or [""]
    if not all(seed.isdecimal() for seed in numbers):
        raise SidelightError(f"--seeds takes whole numbers, such as 1,2,3, not {seeds}.")
    return list(dict.fromkeys(map(int, numbers)))


def types_by_file(options: list[str] | None) -> dict[str, list[str]]:
    types: dict[str, list[str]] = {}
    for option in options or []:
        file, _, labels = option.rpartition("=")
        if not file:
            raise SidelightError(f"--types takes FILE=TYPES, such as a.json=PER,LOC, not {option}.")
        types.setdefault(file, []).extend(filter(None, comma_separated(labels) or []))
    return types


def comma_separated(text: str | None) -> list[str] | None:
    return [item.strip() for item in text.split(",")] if text else None
