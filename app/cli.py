"""The command line. Each command imports what it needs only when it runs, to keep --help quick."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..corpus.errors import SidelightError

app = typer.Typer(
    help="Entities and relations from posts that come with a picture.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
log = logging.getLogger(__name__)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sidelight {version('sidelight')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[
        str | None, typer.Option(help="By default, the one that uses what you give.")
    ] = None,
    train: Annotated[Path | None, typer.Option(help="Training posts.")] = None,
    dev: Annotated[Path | None, typer.Option(help="Posts to choose the best epoch on.")] = None,
    test: Annotated[Path | None, typer.Option(help="Posts to score on.")] = None,
    images: Annotated[Path | None, typer.Option(help="The folder of the pictures.")] = None,
    captions: Annotated[Path | None, typer.Option(help="A file of ready-made captions.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any parameter.")
    ] = None,
) -> None:
    """Make a project, ready for `dvc repro`. With no corpus, it runs on the sample."""
    from .presets import parse_assignments
    from .project import init_project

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
        overrides=parse_assignments(assignments or []),
    )


@app.command()
def preset(name: Annotated[str | None, typer.Argument()] = None) -> None:
    """List the presets, or switch this project's params.yaml to one."""
    from ..stages.layout import PARAMS
    from .presets import list_presets, switch_preset

    if name is None:
        for known, summary in list_presets().items():
            print(f"{known:12} {summary}")
    else:
        for key, value in switch_preset(PARAMS, name).items():
            log.info("%s: %s", key, value)


@app.command()
def convert(file: Path) -> None:
    """Print any corpus file as JSON Lines posts."""
    from ..corpus.readers import read_posts

    for post in read_posts(file):
        print(post.to_json())


@app.command()
def score(
    gold: Path,
    predicted: Path,
    against: Annotated[
        Path | None, typer.Option(metavar="OTHER", help="A second system's predictions.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Score any system's predictions, or compare two systems."""
    import json

    from ..evaluation.files import score_files
    from ..evaluation.tables import score_table

    scores = score_files(gold, predicted, against)
    print(json.dumps(scores, ensure_ascii=False, indent=1) if as_json else score_table(scores))


@app.command()
def metrics() -> None:
    """Print this project's scores, and where its outputs are."""
    from .summary import summary

    print(summary())


@app.command(hidden=True)
def stage(name: str) -> None:
    """Run one stage in this folder. dvc.yaml calls this."""
    from ..stages.run import run_stage

    run_stage(name)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # pyright: ignore[reportAttributeAccessIssue]
    ours = logging.getLogger("sidelight")
    ours.addHandler(logging.StreamHandler())
    ours.setLevel(logging.INFO)
    ours.propagate = False
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    try:
        app()
    except SidelightError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename or 'A file'}: {error.strerror or error}.")
