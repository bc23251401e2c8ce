"""A network to and from a folder of safetensors, JSON and perhaps ONNX. Nothing is pickled."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoConfig, AutoModel
from transformers.initialization import no_init_weights

from ..corpus.errors import SidelightError
from ..corpus.files import replacing, without_place
from .encoder import FAMILIES
from .exported import LAYERS, ExportedLayers
from .network import Network
from .settings import ModelSettings
from .shapes import Labels, Widths

WEIGHTS = "model.safetensors"


def save_network(network: Network, folder: Path) -> dict[str, Any]:
    """Write the weights, and return the description that `load_network` needs with them."""
    state = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    with replacing(folder / WEIGHTS) as scratch:
        save_file(state, scratch)
    encoder = network.encoder.transformer.config.to_dict()
    return {
        "settings": network.settings.model_dump()
        | {"encoder": without_place(network.settings.encoder)},
        "labels": asdict(network.labels),
        "widths": asdict(network.widths),
        "encoder": {key: value for key, value in encoder.items() if not key.startswith("_")},
    }


def load_network(
    folder: Path, description: dict[str, Any], word_vectors: Tensor | None, *, trust_code: bool
) -> Network:
    settings = ModelSettings.model_validate(description["settings"])
    if settings.outside_module and not trust_code:
        raise SidelightError(
            f"{folder} names code from outside Sidelight, {settings.fusion}, and loading it would "
            "run that code. If you trust it, pass --trust-code, or trust_code=True in Python."
        )
    if description["encoder"]["model_type"] not in FAMILIES:
        raise ValueError("its encoder is of an unknown family")
    # A model may be a stranger's, and these keys can make transformers fetch and run code.
    encoder = {
        key: value
        for key, value in description["encoder"].items()
        if not key.startswith("_") and key != "auto_map" and not key.endswith("_implementation")
    }
    with no_init_weights():
        transformer = AutoModel.from_config(AutoConfig.for_model(**encoder))
    network = Network(
        transformer,
        settings=settings,
        labels=Labels(**{kind: tuple(names) for kind, names in description["labels"].items()}),
        widths=Widths(**description["widths"]),
        word_vectors=word_vectors,
    )
    if description.get("exported"):
        transformer.encoder = ExportedLayers(folder / LAYERS)
    network.load_state_dict(load_file(folder / WEIGHTS))
    return network.eval()
