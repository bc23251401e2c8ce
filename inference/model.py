"""A model: the network with all that prediction needs around it, and its folder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from ..batching.collate import collate
from ..batching.context import Context
from ..batching.passages import Passage, with_markers
from ..batching.pictures import PictureTable
from ..batching.tokens import WordTokenizer
from ..corpus.atomic import replacing, write_json, write_text
from ..corpus.errors import SidelightError
from ..corpus.picture_manifest import PictureKeys
from ..corpus.versions import read_versioned
from ..corpus.words import Words
from ..features.runtime import has_bfloat16, pack_linears
from ..features.weights import LOADING
from ..features.words import Lexicon
from ..models.encoder import PackedEncoder
from ..models.exported import ExportedEncoder
from ..models.heads.relations import Query
from ..models.inputs import Batch
from ..models.network import Network
from ..models.saving import describe_network, load_network
from ..models.settings import ModelSettings
from .calibration import Calibration
from .token_classifier import CONFIG, load_token_classifier

VERSION = 2
DESCRIPTION = "model.json"
_TOKENIZER, _WEIGHTS, _LEXICON = "tokenizer.json", "model.safetensors", "lexicon."
_REMEDY = "A model is the folder that `dvc repro` writes as artifacts/model."


@dataclass(frozen=True)
class Model:
    """`extractors` holds the provenance of each feature that the network reads, by its name.

    `calibrations` goes by task, and is empty until training has ended.
    """

    network: Network
    tokenizer: WordTokenizer
    lexicon: Lexicon | None
    extractors: dict[str, dict[str, Any]]
    calibrations: dict[str, Calibration] = field(default_factory=dict)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @property
    def is_exported(self) -> bool:
        return isinstance(self.network.encoder, ExportedEncoder)

    @property
    def window(self) -> int:
        return min(self.network.settings.window, self.network.encoder.max_tokens)

    @property
    def context(self) -> Context:
        settings = self.network.settings
        return Context(
            settings.context,
            min(settings.context_tokens, self.window // 2) * bool(settings.context),
        )

    @property
    def max_length(self) -> int:
        """How many of the post's tokens a window holds."""
        return self.window - self.context.max_length - 2

    def packed(self) -> "Model":
        """This model, made faster on an x86 CPU or a GPU. It can no longer be trained or saved."""
        if isinstance(self.network.encoder, PackedEncoder):  # Others may read a layer's weights.
            pack_linears(self.network.encoder)
        if self.device.type == "cuda" and has_bfloat16(self.device):
            self.network.encoder.precision = torch.bfloat16
        return self

    def passage(self, words: Words, pictures: PictureKeys) -> Passage:
        token_ids = [self.tokenizer.encode(word) for word in words.forms]
        similar = self.lexicon.similar(words.forms, token_ids) if self.lexicon else None
        return Passage([ids[: self.max_length] for ids in token_ids], similar, pictures)

    def marked(self, passage: Passage, query: Query) -> Passage:
        added = sum(head.added_tokens for head in self.network.heads.values())
        first_marker = self.network.encoder.transformer.config.vocab_size - added
        return with_markers(passage, query.first, query.second, first_marker, self.max_length)

    def collate(self, passages: Sequence[Passage], pictures: PictureTable) -> Batch:
        return collate(passages, self.tokenizer, self.max_length, pictures, self.context)

    def save(self, folder: Path, *, exported: bool = False) -> None:
        lexicon = self.lexicon.tensors if self.lexicon else {}
        tensors = self.network.state_dict() | {_LEXICON + name: t for name, t in lexicon.items()}
        with replacing(folder / _WEIGHTS) as scratch:
            save_file(
                {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, scratch
            )
        write_text(folder / _TOKENIZER, self.tokenizer.backend.to_str())
        description = {
            "version": VERSION,
            "network": describe_network(self.network) | {"exported": exported},
            "extractors": self.extractors,
            "calibrations": {task: asdict(fit) for task, fit in self.calibrations.items()},
            "special_tokens": self.tokenizer.special,
        }
        write_json(folder / DESCRIPTION, description)  # Last: without it, the folder is no model.

    @classmethod
    def load(cls, folder: Path, device: torch.device, *, trust_code: bool = False) -> "Model":
        """A model of Sidelight's, or a token classifier of transformers."""
        if (folder / CONFIG).exists() and not (folder / DESCRIPTION).exists():
            network = load_token_classifier(folder).to(device)
            return cls(network, WordTokenizer.of_encoder(folder), None, {})
        description = read_versioned(folder / DESCRIPTION, VERSION, _REMEDY)
        try:
            if not trust_code:
                _refuse_plugins(folder, description)
            if description["version"] == 1:  # There, the captions alone were texts.
                widths = description["network"]["widths"]
                widths["captions_tokens"] = widths["captions"] and 1
            state = load_file(folder / _WEIGHTS)
            lexicon = _take_lexicon(folder, description, state)
            vectors = lexicon.vectors if lexicon else None
            with LOADING:
                network = load_network(folder, description["network"], vectors)
            network.load_state_dict(state)
            tokenizer = WordTokenizer(
                _read_tokenizer(folder / _TOKENIZER), **description["special_tokens"]
            )
            extractors = description["extractors"]
            calibrations = {
                task: Calibration(float(fit["slope"]), float(fit["shift"]))
                for task, fit in dict(description["calibrations"]).items()
            }
        except (
            OSError,
            AttributeError,
            KeyError,
            TypeError,
            ValueError,
            RuntimeError,
            SafetensorError,
        ) as error:
            raise SidelightError(
                f"{folder} is not a whole model ({str(error)[:300]}). Copy or train it again."
            ) from None
        model = cls(network, tokenizer, lexicon, extractors, calibrations)
        if not model.is_exported:  # Which runs on the CPU, whatever else there is.
            network.to(device)
        return model


def _refuse_plugins(folder: Path, description: dict[str, Any]) -> None:
    settings = ModelSettings.model_validate(description["network"]["settings"])
    fusion = settings.fusion if settings.plugin_module else None
    names = [provenance.get("extractor") for provenance in description["extractors"].values()]
    if plugins := [str(name) for name in (fusion, *names) if name is not None]:
        raise SidelightError(
            f"{folder} names code from outside Sidelight, {' and '.join(plugins)}, and using it "
            "would run that code. If you trust it, pass --trust-code, or trust_code=True in Python."
        )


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
