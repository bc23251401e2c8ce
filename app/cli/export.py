"""`sidelight export`: a model's folder to a faster one for CPUs."""

import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...corpus.captions import CaptionFile
from ...corpus.errors import SidelightError
from ...corpus.readers import Reading, read_posts
from ...inference.hub import find_model
from ...inference.requests import Request, RequestMaker
from .options import (
    Captions,
    Device,
    Encoding,
    ImageColumn,
    Images,
    ModelName,
    TextColumn,
    TrustCode,
)

if TYPE_CHECKING:
    from ...inference.model import Model

log = logging.getLogger(__name__)

_EPOCHS = 4


def run(
    model: ModelName,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    distill: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="POSTS", help="Teach a shallower copy on these. Repeat it for several files."
        ),
    ] = None,
    layers: Annotated[
        int | None, typer.Option(min=1, help="Of that copy. By default, two fifths of the model's.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help=f"By default, {_EPOCHS}.")] = None,
    dev: Annotated[
        Path | None, typer.Option(help="Labelled posts to score it on, if not its project's dev.")
    ] = None,
    images: Images = None,
    captions: Captions = None,
    text_column: TextColumn = None,
    image_column: ImageColumn = None,
    encoding: Encoding = None,
    device: Device = "auto",
    trust_code: TrustCode = False,
) -> None:
    """Write a faster model for CPUs, which works wherever the first one does."""
    source = find_model(model)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise SidelightError(f"{folder} exists already. Choose another folder, or delete it.")
    if not distill and any((layers, epochs, dev, images, captions, text_column, image_column)):
        raise SidelightError("The options about posts and training need --distill POSTS.")
    imported = CaptionFile(captions) if captions else None

    def requests_of(file: Path | None, reading: Reading) -> list[Request]:
        if file is None:
            return []
        maker = RequestMaker(images=images, base=file.parent, captions=imported)
        return list(map(maker, read_posts(file, reading)))

    reading = Reading(text_column, image_column, unlabelled=True, encoding=encoding)
    requests = [request for file in distill or () for request in requests_of(file, reading)]
    labelled = requests_of(dev, Reading(encoding=encoding))
    if dev and not any(request.post.entities for request in labelled):
        raise SidelightError(f"{dev} has no labels. Give labelled posts, or leave --dev out.")

    from ...features.pretrained import choose_device
    from ...inference.export import check_exportable
    from ...inference.model import Model

    cpu = choose_device("cpu")
    loaded = Model.load(source, choose_device(device) if distill else cpu, trust_code=trust_code)
    if loaded.is_exported:
        raise SidelightError(f"{model} is an exported model already.")
    check_exportable(loaded)
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    if not distill:
        _write(loaded, folder)
        log.info("Wrote %s. Its scores may differ a little: check with `sidelight score`.", folder)
        return

    from ...training.distillation import student_of
    from ..distilling import Distillation, project_split

    student = student_of(loaded, layers)
    own_dev, own_test = (requests_of(project_split(source, s), Reading()) for s in ("dev", "test"))
    held_out = [request.post for request in (*own_dev, *own_test)]
    distillation = Distillation(loaded, requests, labelled or own_dev, held_out)
    before = distillation.scores(loaded)
    distillation.teach(student, epochs or _EPOCHS)
    student.network.to(cpu)
    _write(student, folder)
    depths = f"{student.network.encoder.layers} of {loaded.network.encoder.layers} layers"
    for task, f1 in distillation.scores(Model.load(folder, cpu, trust_code=trust_code)).items():
        against = (
            f"on dev, where the model has {100 * before[task]:.1f}"
            if distillation.is_labelled
            else f"against the model's own answers, on {len(distillation.dev)} held-out posts"
        )
        print(f"{task}: with {depths}, F1 is {100 * f1:.1f} {against}.")


def _write(model: "Model", folder: Path) -> None:
    from ...inference.export import export

    with tempfile.TemporaryDirectory(dir=folder.absolute().parent) as scratch:
        export(model, Path(scratch))
        folder.mkdir(exist_ok=True)
        # model.json last: without it, the folder is no model.
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == "model.json"):
            file.replace(folder / file.name)
