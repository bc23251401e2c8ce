"""The command line. Each command imports what it needs only when it runs, to keep --help quick."""

import logging
import sys
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from ..corpus.errors import SidelightError
from .process import tune_process

app = typer.Typer(
    help="Entities and relations from posts that come with a picture.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
log = logging.getLogger(__name__)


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


command = partial(app.command, cls=_Command)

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
    bool, typer.Option("--trust-code", help="Let the model import the fusion that it names.")
]


def _listed(text: str | None) -> list[str] | None:
    return [item.strip() for item in text.split(",")] if text else None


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


@command()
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
    encoding: Encoding = None,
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
        overrides=parse_assignments(assignments or [])
        | ({"corpus.encoding": encoding} if encoding else {}),
    )


@command()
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


@command()
def convert(
    file: Path,
    text_column: TextColumn = None,
    image_column: ImageColumn = None,
    tags: Tags = None,
    encoding: Encoding = None,
) -> None:
    """Print any corpus file as JSON Lines posts."""
    from ..corpus.labelled import merge_copies
    from ..corpus.readers import Reading, read_posts

    reading = Reading(text_column, image_column, _listed(tags), encoding=encoding)
    posts = merge_copies(read_posts(file, reading), file, reading)
    reading.notes["posts are unlabelled"] += sum(not post.entities_labelled for post in posts)
    for post in posts:
        print(post.to_json())
    for remark in reading.remarks(file):
        log.warning("%s", remark)
    if not posts:
        raise SidelightError(f"{file} holds no posts. Did its export fail?")


@command()
def check(
    files: Annotated[list[Path], typer.Argument(help="The splits, the training file first.")],
    images: Annotated[Path | None, typer.Option(help="The folder of the pictures.")] = None,
    captions: Annotated[Path | None, typer.Option(help="A file of ready-made captions.")] = None,
    tags: Tags = None,
    encoding: Encoding = None,
) -> None:
    """Print a corpus's counts, problems and leaks."""
    from ..corpus.readers import Reading
    from .check import check_files

    print(check_files(files, images, captions, Reading(tags=_listed(tags), encoding=encoding)))


@command()
def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete the cached features.")] = False,
) -> None:
    """Show the size of the cache that your projects share."""
    from .cache import clear_features, describe_cache

    if clear:
        clear_features()
    print(describe_cache())


@command()
def predict(
    model: ModelName,
    text: Annotated[str | None, typer.Option(help="One post.")] = None,
    image: Annotated[Path | None, typer.Option(help="Its picture.")] = None,
    caption: Annotated[str | None, typer.Option(help="Its picture's caption.")] = None,
    source: Annotated[
        Path | None, typer.Option("--input", help="A file of posts, or - for standard input.")
    ] = None,
    images: Annotated[Path | None, typer.Option(help="The folder of their pictures.")] = None,
    captions: Annotated[Path | None, typer.Option(help="A file of their captions.")] = None,
    text_column: TextColumn = None,
    image_column: ImageColumn = None,
    encoding: Encoding = None,
    relations: RelationModel = None,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="Leave out what scores less.")] = 0,
    form: Annotated[
        Literal["jsonl", "csv", "label-studio"], typer.Option("--format", help="What to write.")
    ] = "jsonl",
    output: Annotated[
        Path | None, typer.Option(help="Write here, carrying on where a stopped run ended.")
    ] = None,
    device: Device = "auto",
    trust_code: TrustCode = False,
) -> None:
    """Print the entities and relations of one post, or of a file of posts."""
    if (text is None) == (source is None):
        raise SidelightError("Give either --text, for one post, or --input, for a file of posts.")
    if (source and (image or caption)) or (not source and (images or captions)):
        raise SidelightError(
            "--image and --caption go with --text; --images and --captions go with --input."
        )
    from ..corpus.captions import CaptionFile
    from ..corpus.files import digest, hash_path
    from ..corpus.readers import Reading, stream_posts
    from .model_files import find_model
    from .requests import RequestMaker

    # All that can be refused without a model is refused before torch loads.
    models = [hash_path(find_model(name)) for name in (model, relations) if name and output]
    maker = RequestMaker(
        images=images,
        base=source.parent if source else Path(),
        captions=CaptionFile(captions) if captions else None,
        min_score=min_score,
    )
    reading = Reading(text_column, image_column, unlabelled=True, encoding=encoding)

    from .extractor import load
    from .formats import make_format
    from .predict import requests_from, with_fields, write_predictions

    extractor = load(model, relations, device=device, trust_code=trust_code)
    if captions and not extractor.takes_captions:
        raise SidelightError("This model was not trained on imported captions. Drop --captions.")
    with ExitStack() as stack:
        file, fields = source, []
        if file is None:
            items = [extractor.request(text or "", image, caption=caption, min_score=min_score)]
        else:
            if form == "csv":
                file, fields = stack.enter_context(with_fields(file, reading))
            items = requests_from(stream_posts(file, reading), maker, str(source))
        job = digest([models, min_score, form])
        done = write_predictions(extractor, items, make_format(form, fields), output, job)
    for remark in reading.remarks(source):
        log.warning("%s", remark)
    if done.failures:
        raise SidelightError(
            f"{done.failures} of {done.posts} posts have an `error` in the output."
        )


@command()
def serve(
    model: ModelName,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: Annotated[
        str, typer.Option(help="Another address opens the server to others, with no login.")
    ] = "127.0.0.1",
    relations: RelationModel = None,
    device: Device = "auto",
    trust_code: TrustCode = False,
) -> None:
    """Serve an HTTP API, and a page to try it."""
    from . import server
    from .extractor import load

    with server.listen(host, port) as listener:
        server.serve(load(model, relations, device=device, trust_code=trust_code), listener)


@command()
def export(
    model: ModelName,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    trust_code: TrustCode = False,
) -> None:
    """Write a faster model for CPUs, which works wherever the first one does."""
    from .export import export_model

    export_model(model, folder, trust_code=trust_code)
    log.info("Wrote %s. Its scores may differ a little: check with `sidelight score`.", folder)


@command()
def ablate(
    paper: Literal["deha", "vdain"],
    seeds: Annotated[str, typer.Option(help="By default, VDAIN's five.")] = "1,56,3452,4477,1234",
) -> None:
    """Run a paper's main row and ablations as DVC experiments, and print its table."""
    from .ablation import run_ablations

    numbers = _listed(seeds) or [""]
    if not all(seed.isdecimal() for seed in numbers):
        raise SidelightError(f"--seeds takes whole numbers, such as 1,2,3, not {seeds}.")
    print(run_ablations(paper, [int(seed) for seed in numbers]))


@command()
def score(
    gold: Path,
    predicted: Path,
    against: Annotated[
        Path | None, typer.Option(metavar="OTHER", help="A second system's predictions.")
    ] = None,
    encoding: Encoding = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Score any system's predictions, or compare two systems."""
    import json

    from ..evaluation.files import score_files
    from ..evaluation.tables import score_table

    scores = score_files(gold, predicted, against, encoding)
    print(json.dumps(scores, ensure_ascii=False, indent=1) if as_json else score_table(scores))


@command()
def metrics() -> None:
    """Print this project's scores, and where its outputs are."""
    from .summary import summary

    print(summary())


@command(hidden=True)
def stage(name: str) -> None:
    """Run one stage in this folder. dvc.yaml calls this."""
    from ..stages.run import run_stage

    run_stage(name)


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
        app()
    except SidelightError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename or 'A file'}: {error.strerror or error}.")
