"""A trained model's folder, from a path or a Hugging Face name."""

import os
import re
from pathlib import Path

from ..corpus.errors import SidelightError

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def find_model(name: str | os.PathLike[str]) -> Path:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    # `artifacts/model` looks like a hub name, and must never fetch a stranger's model.
    meant_as_path = (
        not isinstance(name, str) or folder.parent.is_dir() or folder.parent.name == "artifacts"
    )
    if meant_as_path or not _HUB_NAME.fullmatch(str(name)):
        raise SidelightError(
            f"There is no model folder {name}. `dvc repro` writes one as artifacts/model."
        )

    from huggingface_hub import snapshot_download

    def download(*weights: str) -> Path:
        patterns = ["*.json", "*.txt", "*.model", *weights]
        return Path(snapshot_download(str(name), allow_patterns=patterns, ignore_patterns=["*/*"]))

    try:
        folder = download("*.safetensors", "layers.onnx")
        return folder if any(folder.glob("*.safetensors")) else download("pytorch_model*.bin")
    except Exception as error:
        raise SidelightError(
            f"{name} is no folder here, and cannot be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the name."
        ) from None
