"""`sidelight export`: a model's folder to a faster one for CPUs."""

import tempfile
from pathlib import Path

from ..corpus.errors import SidelightError
from .model_files import find_model


def export_model(name: str, folder: Path, *, trust_code: bool = False) -> None:
    source = find_model(name)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise SidelightError(f"{folder} exists already. Choose another folder, or delete it.")
    import torch

    from ..batching.export import export
    from ..batching.model import Model

    model = Model.load(source, torch.device("cpu"), trust_code=trust_code)
    if model.is_exported:
        raise SidelightError(f"{name} is an exported model already.")
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.absolute().parent) as scratch:
        export(model, Path(scratch))
        folder.mkdir(exist_ok=True)
        # model.json last: without it, the folder is no model.
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == "model.json"):
            file.replace(folder / file.name)
