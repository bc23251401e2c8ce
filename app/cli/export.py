"""`sidelight export`: a model's folder to a faster one for CPUs."""

import logging
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from ...corpus.errors import SidelightError
from ...inference.hub import find_model
from .options import ModelName, TrustCode

log = logging.getLogger(__name__)


def run(
    model: ModelName,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    trust_code: TrustCode = False,
) -> None:
    """Write a faster model for CPUs, which works wherever the first one does."""
    source = find_model(model)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise SidelightError(f"{folder} exists already. Choose another folder, or delete it.")
    import torch

    from ...inference.export import export
    from ...inference.model import Model

    loaded = Model.load(source, torch.device("cpu"), trust_code=trust_code)
    if loaded.is_exported:
        raise SidelightError(f"{model} is an exported model already.")
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.absolute().parent) as scratch:
        export(loaded, Path(scratch))
        folder.mkdir(exist_ok=True)
        # model.json last: without it, the folder is no model.
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == "model.json"):
            file.replace(folder / file.name)
    log.info("Wrote %s. Its scores may differ a little: check with `sidelight score`.", folder)
