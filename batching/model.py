"""A model: the network with all that prediction needs around it, and its folder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from ..corpus.errors import SidelightError
from ..corpus.files import read_versioned, replacing, write_json, write_text
from ..corpus.words import Words
from ..features.runtime import pack_linears
from ..features.weights import LOADING
from ..features.words import Lexicon
from ..models.exported import ExportedLayers
from ..models.inputs import Batch
from ..models.network import Network
from ..models.relations import MarkerHead
from ..models.saving import describe_network, load_network
from .calibration import Calibration
from .collate import collate
from .passages import Passage, with_markers
from .pictures import PictureTable
from .tokens import Speller

VERSION = 2
DESCRIPTION = "model.json"
_TOKENIZER, _WEIGHTS, _LEXICON = "tokenizer.json", "model.safetensors", "lexicon."
_REMEDY = "A model is the folder that `dvc repro` writes as artifacts/model."


@dataclass(frozen=True)
class Model:
    """`extractors` holds the origin of each feature file that the network reads, by stage.

    `calibrations` goes by task, and is empty until training has ended.
    """

    network: Network
    speller: Speller
    lexicon: Lexicon | None
    extractors: dict[str, dict[str, Any]]
    calibrations: dict[str, Calibration] = field(default_factory=dict)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @property
    def is_exported(self) -> bool:
        return isinstance(self.network.encoder.transformer.encoder, ExportedLayers)

    @property
    def room(self) -> int:
        """How many tokens a window holds between its first and its last."""
        return min(self.network.settings.window, self.network.encoder.max_tokens) - 2

    def packed(self) -> "Model":
        """This model, made faster on an x86 CPU. It can no longer be trained or saved."""
        pack_linears(self.network.encoder)
        return self

    def passage(self, words: Words, picture: str | None) -> Passage:
        pieces = [self.speller.spell(word) for word in words.spellings]
        similar = self.lexicon.similar(words.spellings, pieces) if self.lexicon else None
        return Passage([own[: self.room] for own in pieces], similar, picture)

    def marked(self, passage: Passage, head: range, tail: range) -> Passage:
        first_marker = self.network.encoder.transformer.config.vocab_size - MarkerHead.MARKERS
        return with_markers(passage, head, tail, first_marker, self.room)

    def collate(self, passages: Sequence[Passage], pictures: PictureTable) -> Batch:
        return collate(passages, self.speller, self.room, pictures)

    def save(self, folder: Path, *, exported: bool = False) -> None:
        lexicon = self.lexicon.tensors if self.lexicon else {}
        tensors = self.network.state_dict() | {_LEXICON + name: t for name, t in lexicon.items()}
        with replacing(folder / _WEIGHTS) as scratch:
            save_file(
                {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, scratch
            )
        write_text(folder / _TOKENIZER, self.speller.tokenizer.to_str())
        description = {
            "version": VERSION,
            "network": describe_network(self.network) | {"exported": exported},
            "extractors": self.extractors,
            "calibrations": {task: asdict(own) for task, own in self.calibrations.items()},
            "special_tokens": self.speller.special,
        }
        write_json(folder / DESCRIPTION, description)  # Last: without it, the folder is no model.

    @classmethod
    def load(cls, folder: Path, device: torch.device, *, trust_code: bool = False) -> "Model":
        description = read_versioned(folder / DESCRIPTION, VERSION, _REMEDY)
        try:
            state = load_file(folder / _WEIGHTS)
            lexicon = _take_lexicon(folder, description, state)
            vectors = lexicon.vectors if lexicon else None
            with LOADING:
                network = load_network(
                    folder, description["network"], vectors, trust_code=trust_code
                )
            network.load_state_dict(state)
            speller = Speller(_read_tokenizer(folder / _TOKENIZER), **description["special_tokens"])
            extractors = description["extractors"]
            calibrations = {
                task: Calibration(float(own["slope"]), float(own["shift"]))
                for task, own in dict(description["calibrations"]).items()
            }
        except (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
            raise SidelightError(
                f"{folder} is not a whole model ({str(error)[:300]}). Copy or train it again."
            ) from None
        model = cls(network, speller, lexicon, extractors, calibrations)
        if not model.is_exported:  # Which runs on the CPU, whatever else there is.
            network.to(device)
        return model


def _take_lexicon(
    folder: Path, description: dict[str, Any], state: dict[str, Any]
) -> Lexicon | None:
    if words := description.get("words"):  # Format version 1.
        tensors: dict[str, Any] = load_file(folder / "lexicon.safetensors")
        return Lexicon(**tensors, words=words)
    names = [name for name in state if name.startswith(_LEXICON)]
    return Lexicon(**{n.removeprefix(_LEXICON): state.pop(n) for n in names}) if names else None


def _read_tokenizer(path: Path) -> Tokenizer:
    return Tokenizer.from_buffer(path.read_bytes())
