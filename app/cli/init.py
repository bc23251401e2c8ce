"""`sidelight init`."""

from pathlib import Path
from typing import Annotated

import typer

from ...corpus.paths import portable_path
from ..project.init import init_project
from ..project.presets import parse_assignments
from .options import Encoding, Types, types_by_file


def run(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[
        str | None, typer.Option(help="By default, the one that uses what you give.")
    ] = None,
    train: Annotated[
        list[Path] | None, typer.Option(help="Training posts. Repeat it for several files.")
    ] = None,
    dev: Annotated[
        list[Path] | None, typer.Option(help="Posts to choose the best epoch on.")
    ] = None,
    test: Annotated[list[Path] | None, typer.Option(help="Posts to score on.")] = None,
    types: Types = None,
    images: Annotated[Path | None, typer.Option(help="The folder of the pictures.")] = None,
    captions: Annotated[Path | None, typer.Option(help="A file of ready-made captions.")] = None,
    start_from: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A model or token classifier to go on from.")
    ] = None,
    encoding: Encoding = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any parameter.")
    ] = None,
) -> None:
    """Make a project, ready for `dvc repro`. With no corpus, it runs on the sample."""

    def from_project(name: str) -> str:
        return portable_path(Path(name), folder) if Path(name).exists() else name

    files = {
        "corpus.train": train,
        "corpus.dev": dev,
        "corpus.test": test,
        "corpus.images": images,
        "captions.file": captions,
    }
    values = {
        "corpus.encoding": encoding,
        "corpus.types": {from_project(name): some for name, some in types_by_file(types).items()},
        "train.start_from": start_from and from_project(start_from),
    }
    init_project(
        folder,
        preset=preset,
        files={key: path for key, path in files.items() if path},
        overrides=parse_assignments(assignments or [])
        | {key: value for key, value in values.items() if value},
    )
