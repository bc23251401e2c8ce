"""`sidelight init`."""

from pathlib import Path
from typing import Annotated

import typer

from ..project.init import init_project
from ..project.presets import parse_assignments
from .options import Encoding


def run(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[
        str | None, typer.Option(help="By default, the one that uses what you give.")
    ] = None,
    train: Annotated[Path | None, typer.Option(help="Training posts.")] = None,
    dev: Annotated[Path | None, typer.Option(help="Posts to choose the best epoch on.")] = None,
    test: Annotated[Path | None, typer.Option(help="Posts to score on.")] = None,
    images: Annotated[Path | None, typer.Option(help="The folder of the pictures.")] = None,
    captions: Annotated[Path | None, typer.Option(help="A file of ready-made captions.")] = None,
    encoding: Encoding = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any parameter.")
    ] = None,
) -> None:
    """Make a project, ready for `dvc repro`. With no corpus, it runs on the sample."""

    files = {
        "corpus.train": train,
        "corpus.dev": dev,
        "corpus.test": test,
        "corpus.images": images,
        "captions.file": captions,
    }
    init_project(
        folder,
        preset=preset,
        files={key: path for key, path in files.items() if path},
        overrides=parse_assignments(assignments or [])
        | ({"corpus.encoding": encoding} if encoding else {}),
    )
