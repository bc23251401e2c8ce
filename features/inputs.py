"""From one picture's records to the arrays that the model is given, as the declarations say."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .declaration import Feature, TextFeature
from .record import Record, texts_of


@dataclass(frozen=True)
class InputArrays:
    """One input of one picture. `lengths` counts each item's tokens, where items are texts."""

    values: Any  # (items, ..., width)
    scale: Any = None  # (2, width): low and step
    lengths: Sequence[int] | None = None


@dataclass(frozen=True)
class PictureInputs:
    """`arrays` go by the inputs' names, and `texts` by the features'. Any may be absent."""

    arrays: Mapping[str, InputArrays]
    texts: Mapping[str, str] = field(default_factory=dict)


def gather_inputs(
    features: Mapping[str, Feature],
    records: Mapping[str, Record],
    record_of_text: Callable[[str, str], Record],
) -> PictureInputs:
    """`records` goes by feature. `record_of_text` takes a text feature's name, and a text."""
    inputs = {}
    for name, feature in features.items():
        if isinstance(feature, TextFeature):
            found = [record_of_text(name, text) if text else {} for text in feature.texts(records)]
            for key, wanted in feature.inputs.items() if any(found) else ():
                inputs[key] = _padded([record.get(wanted.field) for record in found])
        elif record := records.get(name):
            for key, wanted in feature.inputs.items():
                inputs[key] = InputArrays(record[wanted.field], record.get(wanted.scale or ""))
    texts = {
        name: " ".join(texts_of(record)) for name, record in records.items() if "text" in record
    }
    return PictureInputs(inputs, texts)


def _padded(texts: Sequence[np.ndarray | None]) -> InputArrays:
    lengths = [0 if tokens is None else len(tokens) for tokens in texts]
    example = next(tokens for tokens in texts if tokens is not None)
    values = np.zeros((len(texts), max(lengths), *example.shape[1:]), example.dtype)
    for row, tokens in zip(values, texts, strict=True):
        if tokens is not None:
            row[: len(tokens)] = tokens
    return InputArrays(values, lengths=lengths)
