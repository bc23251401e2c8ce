"""A network's description in JSON, and the network that it describes, without its weights."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from torch import Tensor

from ..corpus.encoders import check_family
from ..corpus.paths import without_folder
from .exported import LAYERS, ExportedEncoder
from .network import Network
from .settings import WHEN_ABSENT, ModelSettings
from .shapes import Labels, Widths


def describe_network(network: Network) -> dict[str, Any]:
    """All that `load_network` needs to build it again."""
    encoder = network.encoder.transformer.config.to_dict()
    return {
        "settings": network.settings.model_dump()
        | {"encoder": without_folder(network.settings.encoder)},
        "labels": asdict(network.labels),
        "widths": vars(network.widths),
        "encoder": {key: value for key, value in encoder.items() if not key.startswith("_")},
    }


def encoder_config(stored: Mapping[str, Any]) -> Any:
    from transformers import AutoConfig

    check_family(stored, "The encoder")
    # A model may be a stranger's, and these keys can make transformers fetch and run code.
    harmless = {
        key: value
        for key, value in stored.items()
        if not key.startswith("_")
        and key not in ("auto_map", "quantization_config")
        and not key.endswith("_implementation")
    }
    return AutoConfig.for_model(**harmless)


def load_network(folder: Path, description: dict[str, Any], word_vectors: Tensor | None) -> Network:
    """This imports the fusion that the description names."""
    for key, value in WHEN_ABSENT.items():
        *sections, name = key.split(".")
        reduce(getitem, sections, description["settings"]).setdefault(name, value)
    settings = ModelSettings.model_validate(description["settings"])
    config, exported = description["encoder"], description.get("exported")
    network = Network(
        ExportedEncoder(config, folder / LAYERS) if exported else _without_weights(config),
        settings=settings,
        labels=Labels(**{kind: tuple(names) for kind, names in description["labels"].items()}),
        widths=Widths(**description["widths"]),
        word_vectors=word_vectors,
    )
    return network.eval()


def _without_weights(config: Mapping[str, Any]) -> Any:
    from transformers import AutoModel
    from transformers.initialization import no_init_weights

    with no_init_weights():
        return AutoModel.from_config(encoder_config(config))
