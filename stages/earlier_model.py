"""The model that `train.start_from` names."""

import torch

from ..corpus.errors import SidelightError
from ..inference.hub import find_model
from ..inference.model import Model
from .manifest import refuse_absent_folder
from .params import Params
from .user_files import start_folder


def load_earlier_model(params: Params, device: torch.device) -> Model | None:
    """None if training starts from `model.encoder`."""
    if not (name := params.train.start_from):
        refuse_absent_folder("model.encoder", params.model.encoder)
        return None
    folder = start_folder(name)
    refuse_absent_folder("train.start_from", str(folder or name))
    model = Model.load(folder or find_model(name), device, trust_code=params.has_plugins)
    if model.is_exported:
        raise SidelightError(
            f"train.start_from is {name}, an export, which cannot learn. Name the model that it "
            "was exported from."
        )
    return model
