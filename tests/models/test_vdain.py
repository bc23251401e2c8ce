"""VDAIN's prefix against its equations, written out for one post, slot and layer at a time."""

import pytest
import torch

from sidelight.corpus.errors import SidelightError
from sidelight.models.settings import VdainSettings
from sidelight.models.vdain.gates import FixedLayers
from sidelight.models.vdain.prefix import VdainPrefix
from tests.networks import KEYS, TABLE, WIDTHS, make_model, picture_inputs, training_inputs

DEPTH = 3


def prelu(x, module):
    return torch.where(x > 0, x, module.weight * x)


def picture_slot(part, settings, pooled, layer):
    numbers = range(1, 13) if settings.layers == "all" else settings.layers
    mapped = [part.map(torch.from_numpy(pooled[number - 1])) for number in numbers]  # eq. 2
    if settings.mixing == "direct":
        return mapped[[3, 7, 11][layer]]
    if settings.mixing == "random":
        return mapped[part.mixer.fixed[layer].argmax()]
    if settings.mixing == "concatenate":
        return part.mixer.project(torch.cat(mapped))
    linear, activation = part.mixer.gate
    given = slice(layer * len(mapped), (layer + 1) * len(mapped))
    alpha = prelu(
        linear.weight[given] @ (sum(mapped) / len(mapped)) + linear.bias[given], activation
    )  # eq. 5
    return sum(
        theta * v for theta, v in zip(alpha.exp() / alpha.exp().sum(), mapped, strict=True)
    )  # eq. 7, 9


def caption_slot(part, settings, tokens, layer):
    tokens = torch.from_numpy(tokens)
    if settings.mixing != "gated":
        return part.map(tokens.mean(dim=0))
    linear, activation = part.mixer.gate
    beta = prelu(tokens @ linear.weight[layer] + linear.bias[layer], activation)  # eq. 6
    return part.map(
        sum(eta * c for eta, c in zip(beta.exp() / beta.exp().sum(), tokens, strict=True))
    )  # eq. 8, 10


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"attention": "joint", "gate_start": "even"},
        {"captions": "none", "embedding": False},
        {"captions": "picture"},
        {"mixing": "direct"},
        {"mixing": "concatenate"},
        {"mixing": "random"},
        {"layers": [2, 7, 12]},
    ],
    ids=str,
)
@torch.no_grad()
def test_the_prefix_is_its_equations(changes):
    torch.manual_seed(0)
    settings = VdainSettings(depth="all", **changes)
    module = VdainPrefix(32, DEPTH, WIDTHS, settings)
    torch.nn.init.normal_(module.project, std=0.02)
    prefix = module(TABLE.batch(KEYS))
    assert not prefix.mask[KEYS.index(())].any()
    count = {"all": None, "picture": 1, "none": 0}[settings.captions]
    for post, keys in enumerate(KEYS):
        pictures = [picture_inputs(key).arrays for key in keys]
        pooled = [row for picture in pictures if "vit" in picture for row in picture["vit"].values]
        captions = [
            tokens[:length]
            for texts in (picture["captions"] for picture in pictures)
            for tokens, length in list(zip(texts.values, texts.lengths, strict=True))[:count]
        ]
        for layer in range(DEPTH):
            slots = [picture_slot(module.slots["vit"], settings, row, layer) for row in pooled]
            slots += [
                caption_slot(module.slots["captions"], settings, tokens, layer)
                for tokens in captions
            ]  # eq. 11
            if settings.embedding:
                rows = [p["embedding"].values[0] for p in pictures if "embedding" in p]
                slots += [module.slots["embedding"].map(torch.from_numpy(row)) for row in rows]
            if settings.attention == "decoupled":
                slots = [slot / (slot.square().mean() + 1e-6).sqrt() for slot in slots]
            for found, weights in zip(
                (prefix.keys, prefix.values), module.project[layer].chunk(2, dim=1), strict=True
            ):
                expected = torch.stack(slots) @ weights if slots else torch.zeros(0, 32)  # eq. 13
                torch.testing.assert_close(found[layer][post, prefix.mask[post]], expected)


@pytest.mark.parametrize(
    ("vit", "encoder", "chosen"), [(3, 3, [0, 1, 2]), (2, 4, [0, 0, 1, 1]), (4, 2, [1, 3])]
)
def test_direct_maps_layers_in_proportion(vit, encoder, chosen):
    assert FixedLayers.direct(vit, encoder).fixed.argmax(dim=1).tolist() == chosen


def test_a_layer_that_the_vit_lacks_is_refused():
    with pytest.raises(SidelightError, match="names layer 13, but the ViT has 12"):
        VdainPrefix(32, DEPTH, WIDTHS, VdainSettings(layers=[13]))


@pytest.mark.parametrize(("start", "share"), [("last", 1 - 1 / torch.e), ("even", 1 / 12)])
def test_the_gate_starts_on_the_last_layer_or_evenly(start, share):
    torch.manual_seed(0)
    module = VdainPrefix(32, DEPTH, WIDTHS, VdainSettings(gate_start=start))
    last = module.layer_gates(TABLE.batch(KEYS[:1]))[..., -1]
    assert last.mean().item() == pytest.approx(share, rel=0.2)


@torch.no_grad()
def test_a_decoupled_prefix_starts_by_changing_nothing_and_learns():
    model = make_model(fusion="none", untrained=True)
    inputs, blind = training_inputs(model), training_inputs(model, keys=[()] * len(KEYS))
    torch.testing.assert_close(model.network(inputs[0]).states, model.network(blind[0]).states)
    with torch.enable_grad():
        sum(model.network.losses(*inputs).parts.values()).backward()
    assert model.network.prefix.project.grad.any()


@pytest.mark.parametrize(("depth", "reached"), [(1, [False, True]), ("all", [True, True])])
@torch.no_grad()
def test_the_prefix_enters_the_top_layers_only(depth, reached):
    model, outputs = make_model(fusion="none", vdain={"depth": depth}), []
    for layer in model.network.encoder.transformer.encoder.layer:
        layer.register_forward_hook(lambda *call: outputs.append(call[2]))
    for keys in (KEYS, [()] * len(KEYS)):
        model.network(training_inputs(model, keys=keys)[0])
    assert [not torch.equal(outputs[n], outputs[n + 2]) for n in (0, 1)] == reached
