"""Loading a transformers model so that no weight is left random."""

import re
from pathlib import Path
from typing import Any

import torch

from ..corpus.errors import SidelightError
from .weights import loading


def choose_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if name not in ("auto", device.type):
        raise SidelightError(f"The device is {name}, but torch finds none here. Set it to auto.")
    if device.type == "cuda" and torch.version.cuda:
        _check_kernels()
        torch.backends.cuda.enable_cudnn_sdp(False)  # It plans anew for each of our many shapes.
    return device


def _check_kernels() -> None:
    major, minor = torch.cuda.get_device_capability()
    built = [int(digits) for digits in re.findall(r"_(\d+)", " ".join(torch.cuda.get_arch_list()))]
    if 10 * major + minor < min(built, default=0):
        raise SidelightError(
            f"This build of torch has no kernels for the {torch.cuda.get_device_name()} (compute "
            f"capability {major}.{minor}). Install torch and torchvision for CUDA 12.6 (cu126), as "
            "PyTorch's Get Started page shows. To do without the GPU, pass --device cpu or set "
            "train.device to cpu."
        )


def load_pretrained(
    auto_class: Any, folder: Path, setting: str, *, pooler: bool = False, config: Any = None
) -> Any:
    """Many checkpoints have no `pooler`, so that may be missing unless it is asked for."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with loading(folder, setting):
        model, report = auto_class.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
        )
        missing = sorted(key for key in report["missing_keys"] if pooler or "pooler" not in key)
        if missing:
            raise ValueError(f"{len(missing)} weights are missing, such as {missing[0]}")
    return model.eval()
