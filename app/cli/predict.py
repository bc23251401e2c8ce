"""`sidelight predict`."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...corpus.captions import CaptionFile
from ...corpus.errors import SidelightError
from ...corpus.hashing import digest, hash_path
from ...corpus.post import IMAGE_FIELDS
from ...corpus.readers import stream_posts
from ...corpus.readers.reading import Reading
from ...inference.hub import find_model
from ...inference.requests import RequestMaker
from .options import (
    Captions,
    Device,
    Encoding,
    ImageColumn,
    Images,
    ModelName,
    RelationModel,
    TextColumn,
    TrustCode,
    WithOcr,
)

log = logging.getLogger(__name__)


def run(
    model: ModelName,
    text: Annotated[str | None, typer.Option(help="One post.")] = None,
    image: Annotated[
        list[Path] | None, typer.Option(help="Its picture. Repeat it for several.")
    ] = None,
    caption: Annotated[list[str] | None, typer.Option(help="Each picture's caption.")] = None,
    source: Annotated[
        Path | None, typer.Option("--input", help="A file of posts, or - for standard input.")
    ] = None,
    images: Images = None,
    captions: Captions = None,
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
    ocr: WithOcr = False,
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

    # All that can be refused without a model is refused before torch loads.
    models = [hash_path(find_model(name)) for name in (model, relations) if name and output]
    maker = RequestMaker(
        images=images,
        base=source.parent if source else Path(),
        captions=CaptionFile(captions) if captions else None,
        min_score=min_score,
    )
    reading = Reading(text_column, image_column, unlabelled=True, encoding=encoding)

    from ..api import load
    from ..output.formats import make_format
    from ..output.stream import requests_from, with_fields, write_predictions

    extractor = load(model, relations, device=device, trust_code=trust_code, ocr=ocr)
    if captions and not extractor.takes_captions:
        raise SidelightError("This model was not trained on imported captions. Drop --captions.")
    with ExitStack() as stack:
        file, fields = source, []
        if file is None:
            pictures = image[0] if image and len(image) == 1 else image
            items = [
                extractor.request(
                    text or "", pictures, caption=caption or None, min_score=min_score
                )
            ]
        else:
            if form == "csv":
                file, fields = stack.enter_context(with_fields(file, reading))
            items = requests_from(stream_posts(file, reading), maker, str(source))
        if extractor.reads_image_text:
            fields = [*(f"original_{f}" if f in IMAGE_FIELDS else f for f in fields), "image_text"]
        job = digest([models, min_score, form, ocr])
        done = write_predictions(extractor, items, make_format(form, fields), output, job)
    for remark in reading.remarks(source):
        log.warning("%s", remark)
    if done.failures:
        raise SidelightError(
            f"{done.failures} of {done.posts} posts have an `error` in the output."
        )
