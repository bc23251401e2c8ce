"""`sidelight pick`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from ...corpus.atomic import write_text
from ...corpus.captions import CaptionFile
from ...corpus.errors import SidelightError
from ...corpus.post import Post, json_line
from ...corpus.readers import Failure, Reading, read_posts, stream_posts
from ...inference.requests import RequestMaker
from ..output.label_studio import labelling_config
from .options import (
    Captions,
    Device,
    Encoding,
    ImageColumn,
    Images,
    ModelName,
    TextColumn,
    TrustCode,
    comma_separated,
)

log = logging.getLogger(__name__)


def run(
    model: ModelName,
    source: Annotated[Path, typer.Option("--input", help="A file of posts to pick from.")],
    count: Annotated[int, typer.Option(min=1, help="How many to pick.")],
    skip: Annotated[
        list[Path] | None,
        typer.Option(
            help="Posts that are labelled or picked already. Repeat it for several files."
        ),
    ] = None,
    images: Images = None,
    captions: Captions = None,
    labels: Annotated[
        str | None, typer.Option(metavar="PER,FOOD", help="The types to label, if not the model's.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Write the tasks here.")] = None,
    config: Annotated[
        Path | None, typer.Option(help="Write the labelling config here, not beside the tasks.")
    ] = None,
    text_column: TextColumn = None,
    image_column: ImageColumn = None,
    encoding: Encoding = None,
    device: Device = "auto",
    trust_code: TrustCode = False,
) -> None:
    """Print the posts most worth labelling, as Label Studio tasks with pre-annotations."""
    config = config or (output and output.with_name(f"{output.stem}.config.xml"))
    for path in (output, config):
        if path and path.exists():
            raise SidelightError(f"{path} exists already. Choose another file, or delete it.")
    maker = RequestMaker(
        images=images, base=source.parent, captions=CaptionFile(captions) if captions else None
    )
    reading, posts = Reading(text_column, image_column, unlabelled=True, encoding=encoding), []
    for post in stream_posts(source, reading):
        if isinstance(post, Failure):
            log.warning("%s, %s is left out: %s", source, post.location, post.reason)
        else:
            posts.append(post)
    skipped = [post for file in skip or [] for post in _skipped(file, reading)]

    from ..api import load
    from ..picking import pick_tasks, unlabelled_pool

    if not (pool := unlabelled_pool(posts, skipped)):
        raise SidelightError(f"{source} has no post that is not labelled or skipped already.")
    extractor, pictures = (
        load(model, device=device, trust_code=trust_code),
        any(p.image for p in pool),
    )
    types = list(dict.fromkeys(filter(None, comma_separated(labels) or extractor.entity_labels)))
    tasks = pick_tasks(extractor, list(map(maker, pool)), count, types, pictures=pictures)
    text = "[\n" + ",\n".join(map(json_line, tasks)) + "\n]\n"
    view = labelling_config(types, extractor.relation_labels, pictures=pictures)
    if output:
        write_text(output, text)
    else:
        print(text, end="")
    if config:
        write_text(config, view)
    log.info(
        "Picked %d of %d posts; %d more were twins, empty or skipped. The labelling config is %s",
        *(len(tasks), len(pool), len(posts) - len(pool)),
        f"{config}." if config else f"this:\n{view}",
    )


def _skipped(file: Path, reading: Reading) -> list[Post]:
    """Tasks and Label Studio's exports have `text`, whatever the input's column is called."""
    try:
        return read_posts(file, Reading(unlabelled=True, encoding=reading.encoding))
    except SidelightError:
        return read_posts(file, reading)
