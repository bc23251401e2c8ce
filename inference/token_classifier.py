"""A token classifier of transformers, as a network: its encoder, and its layer as the emissions."""

import json
import re
from pathlib import Path
from typing import Any

import torch

from ..corpus.errors import SidelightError
from ..features.pretrained import load_pretrained
from ..features.weights import loading
from ..models.network import Network
from ..models.saving import encoder_config
from ..models.settings import ModelSettings
from ..models.shapes import Labels, Widths

CONFIG = "config.json"
_SETTING = "a token classifier"
# An inner tag that continues nothing is most often a slip, but in IOB1 it starts every entity.
# A config does not tell the two apart, so such a tag is made less likely, and not forbidden.
_ILLEGAL = -2.0


def load_token_classifier(folder: Path) -> Network:
    from transformers import AutoModelForTokenClassification

    with loading(folder, _SETTING):
        stored = json.loads((folder / CONFIG).read_bytes())
        if not any(name.endswith("ForTokenClassification") for name in stored["architectures"]):
            raise SidelightError(
                f"{folder} is a {stored['architectures'][0]}, which tags no entities. Give a token "
                "classifier, such as dslim/bert-base-NER, or train on it as model.encoder."
            )
        config = encoder_config(stored)
        tags = [_tag(config.id2label[number]) for number in range(config.num_labels)]
    if tags.count("O") != 1 or len(set(tags)) < max(2, len(tags)):
        raise SidelightError(
            f"{folder} has the labels {', '.join(config.id2label.values()):.80}. A tagger of "
            f"entities has O and tags such as B-PER: name them in id2label, in its {CONFIG}."
        )
    stock: Any = load_pretrained(AutoModelForTokenClassification, folder, _SETTING, config=config)
    parts = {name for name, part in stock.named_children() if list(part.parameters())}
    if config.model_type == "modernbert":
        stock.base_model.head, stock.base_model.config.has_head = stock.head, True
    elif parts != {stock.base_model_prefix, "classifier"}:
        raise SidelightError(
            f"{folder} has more than one layer between its encoder and its labels, which "
            "Sidelight cannot run. Train on it as model.encoder."
        )
    entities = tuple(sorted({tag[2:] for tag in tags if tag != "O"}))
    network = Network(
        stock.base_model,
        settings=ModelSettings(encoder=str(folder), prefix="none", fusion="none"),
        labels=Labels(entities, given_tags=tuple(tags)),
        widths=Widths(),
    )
    assert network.entities
    network.entities.emit = stock.classifier
    for scores in network.entities.crf.parameters():
        torch.nn.init.zeros_(scores)
    if any(tag[0] in "BSU" for tag in tags):
        network.entities.crf.score_illegal(_ILLEGAL)
    return network.eval()


def _tag(label: str) -> str:
    """A bare type is an inner tag: a run of it is one entity."""
    if label in ("O", "o"):
        return "O"
    prefixed = re.fullmatch(r"([BIESLU])[-_](.+)", label, re.IGNORECASE)
    return f"{prefixed[1].upper()}-{prefixed[2]}" if prefixed else f"I-{label}"
