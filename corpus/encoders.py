"""The families of text encoder that the network can run."""

from collections.abc import Mapping
from typing import Any

from .errors import SidelightError

# Their layers can call our attention, which packing, VDAIN's prefix and the export need.
PACKED_FAMILIES = (
    "bert",
    "roberta",
    "xlm-roberta",
    "camembert",
    "electra",
    "distilbert",
    "modernbert",
)


def check_family(
    config: Mapping[str, Any], name: str = "model.encoder", *, prefix: bool = False
) -> None:
    if (family := config["model_type"]) in PACKED_FAMILIES:
        return
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    has_parts = any(key.endswith("_config") and config[key] for key in config)
    if family not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or has_parts or "decoder_layers" in config:
        raise SidelightError(
            f"{name} is a {family} model, which is no text encoder of transformers. Use one such "
            "as FacebookAI/roberta-base."
        )
    if prefix:
        raise SidelightError(
            f"{needs_our_attention(family, 'The prefix of VDAIN')} Or use a preset without it, "
            "such as fast, deha or text."
        )


def needs_our_attention(family: str, what: str) -> str:
    return (
        f"{what} needs Sidelight's attention, and a {family} model runs only its own. Use one of "
        f"the families {', '.join(PACKED_FAMILIES)}."
    )
