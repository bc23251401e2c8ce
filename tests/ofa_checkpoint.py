"""Writes OFA checkpoints in the released layout, with seeded random weights."""

import json
import math
import zlib
from pathlib import Path

import numpy as np
import torch

from sidelight.features.ofa.config import OfaConfig
from sidelight.features.ofa.network import Ofa
from sidelight.features.ofa.positions import patch_buckets, token_buckets

# Chosen because its captions all differ and end at several lengths, greedily and with beams.
SEED = 9

# Small buckets, so that even a short caption reaches the logarithmic ones.
TINY = {
    "d_model": 32,
    "encoder_layers": 2,
    "encoder_attention_heads": 4,
    "encoder_ffn_dim": 48,
    "decoder_layers": 2,
    "decoder_attention_heads": 4,
    "decoder_ffn_dim": 40,
    "resnet_type": "resnet18",
    "token_bucket_size": 8,
    "image_bucket_size": 6,
    "patch_image_size": 64,
}

# The architecture of OFA-Sys/ofa-large-caption. Its weights take 1.9 GB.
LARGE = {
    "vocab_size": 59457,
    "d_model": 1024,
    "encoder_layers": 12,
    "encoder_attention_heads": 16,
    "encoder_ffn_dim": 4096,
    "decoder_layers": 12,
    "decoder_attention_heads": 16,
    "decoder_ffn_dim": 4096,
    "resnet_type": "resnet152",
    "token_bucket_size": 256,
    "image_bucket_size": 42,
    "patch_image_size": 480,
}

_WORDS = ["what", "does", "the", "image", "describe", "a", "man", "dog", "on", "red", "bus"]
_TIED = ["decoder.embed_tokens.weight", "decoder.output_projection.weight"]


def write_checkpoint(folder, **config_overrides):
    """Write a tiny checkpoint into `folder` and return its path; `**LARGE` gives the real size."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tokens, merges = _vocabulary()
    settings = {"model_type": "ofa", "vocab_size": len(tokens), **TINY, **config_overrides}
    (folder / "config.json").write_text(json.dumps(settings, indent=2))
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *merges, ""]), encoding="utf-8")
    torch.save(_weights(OfaConfig(**settings)), folder / "pytorch_model.bin")
    return folder


def released_shapes(config):
    """Every key that the makers' model saves, with its shape, including those we never read."""
    with torch.device("meta"):
        shapes = {key: list(value.shape) for key, value in Ofa(config).state_dict().items()}
    for key, shape in list(shapes.items()):
        if key.endswith("running_var"):
            shapes[key.replace("running_var", "num_batches_tracked")] = []
        if key.startswith(("encoder.embed_image_positions", "encoder.image_pos_ln")):
            shapes[key.replace("encoder", "decoder")] = shape
        if key.startswith("decoder.layernorm_embedding"):
            shapes[key.replace("layernorm", "code_layernorm")] = shape
    grid = config.image_bucket_size
    for layer in range(config.decoder_layers):
        table = [(2 * grid - 1) ** 2 + 3, config.decoder_attention_heads]
        shapes[f"decoder.image_rel_pos_table_list.{layer}.weight"] = table
    for half in ("encoder", "decoder"):
        shapes[f"{half}.token_rp_bucket"] = [1024, 1024]
        shapes[f"{half}.image_rp_bucket"] = [grid**2 + 1, grid**2 + 1]
    shapes["decoder.image_position_idx"] = [1025]
    shapes["decoder.output_projection.weight"] = shapes["decoder.embed_tokens.weight"]
    return shapes


def _vocabulary():
    """A byte-level BPE that builds each word from the left. Ġ is its space."""
    words = [f"Ġ{word}" for word in _WORDS]
    pairs = dict.fromkeys((word[:i], word[i]) for word in words for i in range(1, len(word)))
    letters = sorted(set("".join(words)) | {"?"})
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *letters, *(a + b for a, b in pairs), "<mask>"]
    return tokens, [f"{a} {b}" for a, b in pairs]


def _weights(config):
    weights = {key: _random(key, shape) for key, shape in released_shapes(config).items()}
    weights |= dict.fromkeys(_TIED, weights["encoder.embed_tokens.weight"])

    # The makers' model reads its indices from the file, so these must be true.
    positions, grid = torch.arange(1024), config.image_bucket_size
    token_pairs = token_buckets(positions, positions, size=config.token_bucket_size)
    cells, spare = torch.arange(grid**2), (2 * grid - 1) ** 2
    patch_pairs = torch.full((grid**2 + 1, grid**2 + 1), spare)
    patch_pairs[:, 0], patch_pairs[0, 0] = spare + 1, spare + 2
    patch_pairs[1:, 1:] = patch_buckets(cells // grid, cells % grid, size=grid)
    for half in ("encoder", "decoder"):
        weights[f"{half}.token_rp_bucket"] = token_pairs
        weights[f"{half}.image_rp_bucket"] = patch_pairs
    return weights


def _random(key, shape):
    """Values that depend on the key alone, scaled so that captions depend on the picture."""
    if key.endswith(("num_batches_tracked", "_rp_bucket", "image_position_idx")):
        return torch.zeros(shape, dtype=torch.long)
    # NumPy has frozen this generator's stream, unlike that of its newer ones or torch's.
    generator = np.random.RandomState([SEED, zlib.crc32(key.encode())])
    noise = torch.from_numpy(generator.uniform(-1, 1, shape)).float()
    if key.endswith(("bias", "running_mean")):
        return 0.1 * noise
    if len(shape) == 1:
        return 1 + 0.5 * noise
    if "rel_pos_table" in key:
        return 2 * noise
    gain = 3 if key.endswith(("q_proj.weight", "embed_tokens.weight")) else 1
    return gain * noise * math.sqrt(3 / math.prod(shape[1:]))
