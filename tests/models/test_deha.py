"""DEHA against its equations, written out for one post and one word at a time."""

import math
from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F

from sidelight.models.deha.deha import Deha
from sidelight.models.fusion import FusionInput
from sidelight.models.inputs import Masked, Supervision
from sidelight.models.settings import DehaSettings
from sidelight.models.shapes import Widths
from tests.networks import KEYS, TABLE, WIDTHS, make_model, random_bank, training_inputs

LENGTHS = [5, 2, 3, 4, 1, 5]
PIXELS = [0, 3, 4, 5]


def cos(a, b):
    return a @ b / (a.norm() * b.norm())


def expand(deha, c, e):
    weights = torch.stack([(c @ item).exp() for item in e])
    d = sum(
        weight / weights.sum() * item for weight, item in zip(weights, e, strict=True)
    )  # eq. 1-2
    w1, w2 = deha.expansion.gate.weight.chunk(2, dim=1)
    gate = torch.sigmoid(w1 @ c + w2 @ d + deha.expansion.gate.bias)  # eq. 3
    return gate * c + (1 - gate) * d  # eq. 4


def wide_pyramid(deha, pictures, post):
    features = {level: getattr(pictures, name) for level, name in deha.pyramid.inputs.items()}
    return {
        name: [deha.pyramid.widen[name](v) for v in item.values[post][item.mask[post]]]
        for name, item in features.items()
    }


def one_word(deha, settings, c, t, pyramid, scene):
    levels = {"grid": pyramid["grid"]} if settings.local_contrast == "single_scale" else pyramid
    chosen = levels["grid"]
    if len(levels) > 1:
        gates = zip(deha.local_contrast.gate.scores, levels.values(), strict=True)
        chosen = max(
            ((w(torch.cat([t, sum(vs) / len(vs)])).item(), vs) for w, vs in gates if vs),
            key=lambda x: x[0],
        )[1]  # eq. 8
    s_local = max(cos(t, v) for v in chosen)  # eq. 9
    kept = [
        v for v in chosen if cos(t, v) >= settings.relaxation * s_local or cos(t, v) == s_local
    ]  # eq. 10
    everything = [v for vs in levels.values() for v in vs]
    above, below = (
        sum((cos(t, v) / settings.temperature).exp() for v in vs) for vs in (kept, everything)
    )
    s_global = cos(deha.to_bank.project(t - deha.expanded_centre.mean), scene)
    matched = sum(cos(t, v) * v for v in kept) / sum(cos(t, v) for v in kept)
    dual = torch.cat([t + s_global * sum(pyramid["scene"]) / len(pyramid["scene"]), t + matched])
    if settings.merge == "concatenate":
        fused = deha.merge.project(torch.cat([c, dual]))
    else:
        keys = [v for vs in pyramid.values() for v in vs]
        a1, a2 = torch.stack([s_global, s_local]).softmax(dim=0)
        scenes, others = len(pyramid["scene"]), len(keys) - len(pyramid["scene"])
        priors = [a1 / scenes] * scenes + [a2 / others] * others
        weights = [
            p * (deha.merge.query(dual) @ v / math.sqrt(32)).exp()
            for p, v in zip(priors, keys, strict=True)
        ]
        crossed = deha.merge.value(
            sum(w * v for w, v in zip(weights, keys, strict=True)) / sum(weights)
        )  # eq. 12
        g = torch.sigmoid(deha.merge.gate(torch.cat([crossed, c])))
        fused = g * crossed + (1 - g) * c  # eq. 13
        if settings.merge == "residual":
            fused = c + g * (crossed + sum(pyramid["scene"]) / scenes)
    return fused, s_global + s_local, -(above / below).log()  # eq. 14's term, eq. 11


def global_loss(settings, c, t, post, scenes, known):
    def term(a, b):
        return (cos(a, b) / settings.temperature).exp()

    bank, positives, negatives = known.bank, [], []
    nearest = sorted(range(len(bank.vectors)), key=lambda row: -cos(t, bank.vectors[row]))[
        : settings.neighbours
    ]
    for row in nearest if settings.global_contrast == "sagc" else []:
        similarity, other = cos(t, bank.vectors[row]), bank.pictures[row] != known.pictures[post]
        if other and similarity > settings.positive_threshold:  # eq. 5
            positives.append(term(t, bank.vectors[row]))
        if (
            other
            and similarity > settings.negative_threshold
            and bank.classes[row] != known.classes[post]
        ):  # eq. 6
            negatives.append(term(t, bank.vectors[row]))
    batch = [term(c, scenes[j]) for j in PIXELS if known.pictures[j] != known.pictures[post]]
    above = term(c, scenes[post]) + sum(positives)
    return (
        -(above / (above + sum(negatives) + sum(batch))).log(),
        len(positives),
        len(negatives),
    )  # eq. 7


def random_inputs():
    mask = torch.arange(5) < torch.tensor(LENGTHS)[:, None]
    known = training_inputs(make_model())[2]
    pictures = known.pictures.clone()
    pictures[5] = pictures[0]  # Two posts share a picture, which is then no negative.
    supervision = Supervision(pictures, known.classes, random_bank())
    torch.manual_seed(1)
    return FusionInput(
        Masked(torch.randn(6, 5, 32), mask),
        torch.randint(50, (6, 5, 3)),
        torch.randn(50, 32) / 4,
        TABLE.batch(KEYS),
        supervision,
    )


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"scene": "resnet", "merge": "gated"},
        {"global_contrast": "plain"},
        {"local_contrast": "single_scale"},
        {"merge": "concatenate"},
    ],
    ids=str,
)
@torch.no_grad()
def test_deha_is_its_equations(changes):
    settings = DehaSettings(
        neighbours=20, positive_threshold=0.4, negative_threshold=0.2, **changes
    )
    inputs = random_inputs()
    deha = Deha(32, WIDTHS, settings)
    fused, scenes = deha(inputs), inputs.pictures.scene.values.sum(dim=1)
    local, overall = [], []
    for post in PIXELS:
        cs = inputs.words.values[post, : LENGTHS[post]]
        ts = [
            expand(deha, c, e)
            for c, e in zip(cs, inputs.word_vectors[inputs.similar[post]], strict=False)
        ]
        for word, (c, t) in enumerate(zip(cs, ts, strict=True)):
            state, bonus, loss = one_word(
                deha, settings, c, t, wide_pyramid(deha, inputs.pictures, post), scenes[post]
            )
            torch.testing.assert_close(fused.states[post, word], state, atol=1e-4, rtol=0)
            torch.testing.assert_close(fused.entity_bonus[post, word], bonus, atol=1e-4, rtol=0)
            local.append(loss)
        centred = (
            cs.mean(dim=0) - deha.original_centre.mean,
            sum(ts) / len(ts) - deha.expanded_centre.mean,
        )
        means = map(deha.to_bank.project, centred)
        overall.append(global_loss(settings, *means, post, scenes, inputs.supervision))
    losses, positives, negatives = zip(*overall, strict=True)
    torch.testing.assert_close(
        fused.losses["local"], settings.local_weight * sum(local) / len(local)
    )
    torch.testing.assert_close(
        fused.losses["global"], settings.global_weight * sum(losses) / len(losses)
    )
    if settings.global_contrast == "sagc":
        assert fused.counts == {"positives": sum(positives), "hard_negatives": sum(negatives)}
        assert min(sum(positives), sum(negatives)) > 0
    for post in (1, 2):
        assert torch.equal(fused.states[post], inputs.words.values[post])
        assert not fused.entity_bonus[post].any()


@torch.no_grad()
def test_the_best_match_is_kept_when_every_similarity_is_negative():
    deha = Deha(32, WIDTHS, DehaSettings(local_contrast="single_scale"))
    pictures = TABLE.batch(["a"])
    pictures.grid.values.copy_(1 + 0.1 * torch.rand_like(pictures.grid.values))
    cells = torch.stack(wide_pyramid(deha, pictures, 0)["grid"])
    word = -cells.mean(dim=0)
    match = deha.local_contrast(word[None, None], deha.pyramid(pictures))
    assert match.similarity.item() < 0
    torch.testing.assert_close(
        match.vector[0, 0], cells[F.cosine_similarity(cells, word[None]).argmax()]
    )


@torch.no_grad()
def test_a_long_text_goes_through_in_pieces_unchanged(monkeypatch):
    inputs, deha = random_inputs(), Deha(32, WIDTHS, DehaSettings()).eval()
    whole = deha(inputs)
    monkeypatch.setattr("sidelight.models.deha.deha._WORDS_AT_ONCE", 2)
    torch.testing.assert_close(vars(deha(inputs)), vars(whole))


@torch.no_grad()
def test_what_all_posts_share_does_not_decide_what_is_mined():
    def contrast(common):
        inputs = random_inputs()
        deha = Deha(32, Widths(**vars(WIDTHS) | {"words": None}), DehaSettings())
        fused = deha(replace(inputs, words=Masked(inputs.words.values + common, inputs.words.mask)))
        return fused.counts, fused.losses["global"]

    torch.testing.assert_close(contrast(10), contrast(0), atol=1e-4, rtol=0)
