import math
from dataclasses import replace

import pytest
import torch

from sidelight.corpus.words import split_words
from sidelight.training.diagnostics import picture_diagnostics
from tests.networks import KEYS, POSTS, TABLE, make_model


def test_a_prefix_with_the_tokens_own_keys_gets_its_share_by_number():
    model = make_model(fusion="none", vdain={"attention": "joint"})
    for layer in model.network.encoder.transformer.encoder.layer:
        torch.nn.init.zeros_(layer.attention.self.query.weight)  # Attention is then uniform.
        torch.nn.init.zeros_(layer.attention.self.query.bias)
    tokens = model.passage(split_words(POSTS[0].text), ()).tokens
    assert picture_diagnostics(model, TABLE, POSTS[:2], KEYS[:2]) == {
        "picture/prefix_attention": pytest.approx(7 / (7 + tokens))
    }


def test_a_decoupled_prefix_gets_its_share_by_length():
    model = make_model(fusion="none", vdain={"attention": "decoupled"})
    prefix = model.network.prefix
    for layer in model.network.encoder.transformer.encoder.layer:
        layer.attention.self.value.weight.data.zero_()
        layer.attention.self.value.bias.data.fill_(3)

    def with_values_of_one(module, pictures, made):
        return replace(made, values=[torch.ones_like(values) for values in made.values])

    prefix.register_forward_hook(with_values_of_one)
    assert picture_diagnostics(model, TABLE, POSTS[:2], KEYS[:2]) == {
        "picture/prefix_attention": pytest.approx(1 / 4)
    }


def test_dehas_gate_and_levels_count_only_words_with_pixels():
    model = make_model(prefix="none")
    gate = model.network.fusion.merge.gate
    gate.weight.data.zero_()
    gate.bias.data.fill_(math.log(1 / 3))
    found = picture_diagnostics(model, TABLE, POSTS, KEYS)
    assert found.pop("picture/deha_gate") == pytest.approx(0.25)
    assert len(found) == 3 and sum(found.values()) == pytest.approx(1)
    assert picture_diagnostics(model, TABLE, POSTS[1:3], KEYS[1:3]) == {}
    assert not gate._forward_hooks
