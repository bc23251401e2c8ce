"""The command line. Each command is the function `run` in the file of its name."""

import logging
import sys
from collections import Counter
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ...corpus.errors import SidelightError
from .process import run_and_exit, tune_process

# A command's file imports torch only once it runs, to keep --help quick.
COMMANDS = (
    *("init", "preset", "upgrade", "convert", "check", "cache", "predict", "serve", "export"),
    *("pick", "count", "compare", "ablate", "score", "metrics", "stage"),
)


class _Command(TyperCommand):
    """Refuses a repeated option, of which the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = [] if ctx.resilient_parsing else self.make_parser(ctx).parse_args(list(args))[2]
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise SidelightError(
                    f"{option.opts[0]} is given {count} times, and takes one value."
                )
        return super().parse_args(ctx, args)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sidelight {version('sidelight')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Entities and relations from posts that come with a picture."""


def _application() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in [name for name in COMMANDS if [name] == sys.argv[1:2]] or COMMANDS:
        command = import_module(f".{name}", __package__).run
        app.command(name, cls=_Command, hidden=name == "stage")(command)
    return app


def log_to_standard_error() -> None:
    ours = logging.getLogger("sidelight")
    ours.addHandler(logging.StreamHandler())
    ours.setLevel(logging.INFO)
    ours.propagate = False


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # pyright: ignore[reportAttributeAccessIssue]
    log_to_standard_error()
    tune_process()
    try:
        _application()()
    except SidelightError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename or 'A file'}: {error.strerror or error}.")


def console_script() -> None:
    run_and_exit(main)
