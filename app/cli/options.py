"""The arguments and options that several commands take."""

from typing import Annotated, Literal

import typer

ModelName = Annotated[str, typer.Argument(help="A model's folder, or its Hugging Face name.")]
RelationModel = Annotated[
    str | None, typer.Option(metavar="MODEL", help="A second model, to relate the entities.")
]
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


def comma_separated(text: str | None) -> list[str] | None:
    return [item.strip() for item in text.split(",")] if text else None
