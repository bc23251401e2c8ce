"""Reads a checkpoint folder in the layout that the makers released for transformers."""

import re
from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import ValidationError
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from torch import Tensor

from ...corpus.errors import SidelightError
from .config import OfaConfig
from .network import Ofa

FILES: list[str] = ["config.json", "vocab.json", "merges.txt", "pytorch_model.bin"]

_REMEDY = (
    "Download the checkpoint again, or use one released for transformers, "
    "such as OFA-Sys/ofa-large-caption."
)
_SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]

# Keys that a checkpoint may hold and that no caption depends on.
_UNUSED = re.compile(
    r"""
      (en|de)coder\.(token|image)_rp_bucket         # indices that we compute
    | decoder\.output_projection\.weight            # the table of tokens again
    | decoder\.(image_|embed_image_|code_).*        # for drawing pictures
    | (en|de)coder\.version | .*\.num_batches_tracked
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Checkpoint:
    config: OfaConfig
    tokenizer: Tokenizer
    network: Ofa


def read_checkpoint(folder: Path) -> Checkpoint:
    """Load a folder onto the CPU, in float32. Every weight of the network must be in it."""
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise SidelightError(f"The OFA checkpoint {folder} lacks {', '.join(missing)}. {_REMEDY}")
    config_file, vocabulary_file, merges_file, weights_file = (folder / name for name in FILES)
    config = _read_config(config_file)
    return Checkpoint(
        config=config,
        tokenizer=_read_tokenizer(vocabulary_file, merges_file, config),
        network=_read_network(weights_file, config),
    )


def _read_config(path: Path) -> OfaConfig:
    try:
        return OfaConfig.model_validate_json(path.read_bytes())
    except ValidationError as error:
        problems = "; ".join(
            f"{problem['loc'][0]} is {problem['input']!r}: {problem['msg']}"
            if problem["loc"]
            else problem["msg"]
            for problem in error.errors()
        )
        raise SidelightError(
            f"{path} does not describe an OFA that Sidelight can run ({problems}). {_REMEDY}"
        ) from error


def _read_tokenizer(vocabulary: Path, merges: Path, config: OfaConfig) -> Tokenizer:
    try:
        tokenizer = Tokenizer(models.BPE.from_file(str(vocabulary), str(merges)))
    except Exception as error:  # tokenizers raises nothing narrower
        raise SidelightError(
            f"{vocabulary} and {merges} do not make a tokeniser ({error}). {_REMEDY}"
        ) from error
    if tokenizer.get_vocab_size() > config.vocab_size:
        raise SidelightError(
            f"{vocabulary} has {tokenizer.get_vocab_size()} tokens, "
            f"but vocab_size in config.json is {config.vocab_size}. {_REMEDY}"
        )
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(
        [token for token in _SPECIAL_TOKENS if tokenizer.token_to_id(token) is not None]
    )
    return tokenizer


def _read_network(path: Path, config: OfaConfig) -> Ofa:
    weights = {
        key: value for key, value in _read_tensors(path).items() if not _UNUSED.fullmatch(key)
    }
    with torch.device("meta"):
        network = Ofa(config)
    if misfits := _misfits(weights, network.state_dict()):
        more = f"; and {len(misfits) - 3} more" if len(misfits) > 3 else ""
        raise SidelightError(
            f"{path} does not fit the config.json beside it: {'; '.join(misfits[:3])}{more}. "
            f"{_REMEDY}"
        )
    network.load_state_dict(weights, assign=True)
    return network.float().eval().requires_grad_(False)


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can raise almost anything
        raise SidelightError(
            f"{path} cannot be read as plain tensors. It may be cut short, a Git LFS pointer "
            f"or a fairseq checkpoint. {_REMEDY}"
        ) from error
    if not isinstance(tensors, dict) or not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in tensors.items()
    ):
        raise SidelightError(f"{path} does not map names to tensors. {_REMEDY}")
    return tensors


def _misfits(found: dict[str, Tensor], needed: dict[str, Tensor]) -> list[str]:
    return [
        *(f"{key} is missing" for key in needed if key not in found),
        *(f"{key} is unexpected" for key in found if key not in needed),
        *(
            f"{key} has shape {list(found[key].shape)}, not {list(tensor.shape)}"
            for key, tensor in needed.items()
            if key in found and found[key].shape != tensor.shape
        ),
    ]
