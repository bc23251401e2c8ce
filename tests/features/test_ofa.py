"""Our OFA against the makers', without their weights.

`ofa_expected.json` holds what their code (OFA-Sys/OFA, branch feature/add_transformers, commit
134ad29) gave for `write_checkpoint`'s default folder and the pictures below, and a digest of the
keys and shapes that it saves at each size. Never renew it from our own output.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import DynamicCache

from sidelight.corpus.errors import SidelightError
from sidelight.features.ofa import FILES, OfaCaptioner
from sidelight.features.ofa.captioner import prompt_tokens, to_pixels
from sidelight.features.ofa.checkpoint import read_checkpoint
from sidelight.features.ofa.config import OfaConfig
from tests.ofa_checkpoint import LARGE, released_shapes, write_checkpoint

EXPECTED = json.loads(Path(__file__).with_name("ofa_expected.json").read_text())
WEIGHTS = "pytorch_model.bin"


def make_pictures():
    """Blocks of colour, in sizes that need shrinking, stretching, both and neither."""
    generator = np.random.RandomState(0)
    pictures = []
    for width, height in [(64, 64), (120, 90), (33, 150), (20, 12), (200, 50), (81, 80)]:
        colours = generator.randint(0, 2, (2, 2, 3)) * 230 + generator.randint(0, 25, (2, 2, 3))
        blocks = Image.fromarray(colours.astype(np.uint8))
        pictures.append(blocks.resize((width, height), Image.Resampling.NEAREST))
    return pictures


def load(folder, *, max_tokens=16, beams=5):
    return OfaCaptioner(folder, torch.device("cpu"), max_tokens=max_tokens, beams=beams)


def digest(shapes):
    return hashlib.sha256(json.dumps(shapes, sort_keys=True).encode()).hexdigest()


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_weights(folder, edit):
    torch.save(edit(torch.load(folder / WEIGHTS, weights_only=True)), folder / WEIGHTS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("ofa"))


@pytest.fixture
def copy(folder, tmp_path):
    yield shutil.copytree(folder, tmp_path / "ofa")
    shutil.rmtree(tmp_path / "ofa")


def test_keys_and_shapes_are_the_makers(folder):
    assert sorted(path.name for path in folder.iterdir()) == sorted(FILES)
    saved = torch.load(folder / WEIGHTS, weights_only=True)
    shapes = {key: list(tensor.shape) for key, tensor in saved.items()}
    assert digest(shapes) == EXPECTED["layout"]["tiny"]
    assert digest(released_shapes(OfaConfig(**LARGE))) == EXPECTED["layout"]["large"]


def test_prompt_is_the_makers(folder):
    assert prompt_tokens(read_checkpoint(folder)).tolist() == EXPECTED["prompt"]


@pytest.mark.parametrize("step", [1, 5, 100], ids=["token by token", "in pieces", "at once"])
@pytest.mark.parametrize("beams", [1, 3])
def test_logits_are_the_makers(folder, step, beams):
    checkpoint = read_checkpoint(folder)
    pixels = to_pixels(make_pictures(), side=checkpoint.config.patch_image_size)
    memory = checkpoint.network.read(pixels, prompt_tokens(checkpoint))
    tokens = torch.tensor(EXPECTED["tokens"]).repeat_interleave(beams, dim=0)
    cache = DynamicCache()
    pieces = [checkpoint.network.decoder(piece, memory, cache) for piece in tokens.split(step, 1)]
    logits = torch.cat(pieces, dim=1)[:, :, EXPECTED["logit_column"]]
    expected = torch.tensor(EXPECTED["logits"]).repeat_interleave(beams, dim=0)
    torch.testing.assert_close(logits, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("beams", [1, 5])
def test_captions_are_the_makers_in_a_batch_and_alone(folder, beams):
    captioner, pictures = load(folder, beams=beams), make_pictures()
    expected = EXPECTED["captions"][str(beams)]
    assert len(set(expected)) == len(pictures), "the captions must tell the pictures apart"
    assert captioner.caption(pictures) == expected
    assert [captioner.caption([picture])[0] for picture in pictures] == expected


def test_no_pictures_give_no_captions(folder):
    assert load(folder).caption([]) == []


def test_codes_beyond_the_vocabulary_file_are_never_chosen(tmp_path):
    captioner = load(write_checkpoint(tmp_path, vocab_size=5000), beams=1)
    assert all(captioner.caption(make_pictures()))


def test_keys_that_no_caption_needs_may_come_or_go(copy):
    spare = ("num_batches_tracked", "_rp_bucket", "image_position_idx")
    edit_weights(copy, lambda old: {k: v for k, v in old.items() if not k.endswith(spare)})
    edit_weights(copy, lambda old: old | {"encoder.version": torch.tensor([3.0])})
    assert load(copy).caption(make_pictures()) == EXPECTED["captions"]["5"]


def test_half_precision_weights_are_widened(copy):
    edit_weights(copy, lambda old: {key: tensor.half() for key, tensor in old.items()})
    weights = read_checkpoint(copy).network.state_dict()
    assert {tensor.dtype for tensor in weights.values()} == {torch.float32}


@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_is_named(copy, name):
    (copy / name).unlink()
    with pytest.raises(SidelightError, match=f"lacks {name}. Download"):
        load(copy)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_named(copy, name):
    (copy / name).write_text("not what it should be")
    with pytest.raises(SidelightError, match=f"{name}.*Download"):
        load(copy)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"encoder_layers": 3}, rf"{WEIGHTS} does not fit.* is missing; and \d+ more"),
        ({"decoder_layers": 1}, f"{WEIGHTS} does not fit.* is unexpected"),
        ({"decoder_ffn_dim": 8}, r"fc1.weight has shape \[40, 32\], not \[8, 32\]"),
        ({"scale_embedding": True}, "config.json.*scale_embedding is True"),
        ({"resnet_type": "vit"}, "config.json.*resnet_type is 'vit'.*resnet152"),
        ({"encoder_attention_heads": 5}, "d_model 32 does not divide into 5 heads"),
        ({"patch_image_size": 480}, "patch_image_size 480 is over 96"),
        ({"vocab_size": 10}, r"vocab.json has \d+ tokens, but vocab_size in config.json is 10"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(copy, changes, message):
    edit_config(copy, **changes)
    with pytest.raises(SidelightError, match=message):
        load(copy)


@pytest.mark.parametrize(
    ("content", "message"),
    [({"model": {}}, "does not map names to tensors"), (Path("x"), "cannot be read as plain")],
)
def test_weights_must_be_plain_tensors(copy, content, message):
    torch.save(content, copy / WEIGHTS)
    with pytest.raises(SidelightError, match=f"{WEIGHTS} {message}"):
        load(copy)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"beams": 0}, "0 beams. Ask for 1 or more"),
        ({"max_tokens": 0}, "0 tokens. Ask for 1 to 1023"),
        ({"max_tokens": 2000}, "2000 tokens. Ask for 1 to 1023"),
    ],
)
def test_an_impossible_search_is_refused(folder, settings, message):
    with pytest.raises(SidelightError, match=message):
        load(folder, **settings)
