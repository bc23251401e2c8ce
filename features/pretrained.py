"""Loading a transformers model so that no weight is left random."""

from pathlib import Path
from typing import Any

import torch
import transformers

from ..corpus.errors import SidelightError
from .weights import loading


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", best_device().type):
        raise SidelightError(f"The device is {name}, but torch finds none here. Set it to auto.")
    return best_device() if name == "auto" else torch.device(name)


def load_pretrained(auto_class: Any, folder: Path, setting: str) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with loading(folder, setting):
        model, report = auto_class.from_pretrained(
            folder,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
        )
        # Nothing of ours reads a pooler, and many checkpoints have none.
        missing = sorted(key for key in report["missing_keys"] if "pooler" not in key)
        if missing:
            raise ValueError(f"{len(missing)} weights are missing, such as {missing[0]}")
    return model.eval()
