import pytest
import torch

from sidelight.corpus.errors import SidelightError
from sidelight.corpus.words import split_words
from sidelight.inference.model import Model
from sidelight.training.distillation import Imitation, distil, student_of
from tests.networks import CPU, KEYS, POSTS, TABLE, make_model


def teacher_of(family="bert", **settings):
    torch.manual_seed(0)
    model = make_model(family, layers=6, **{"fusion": "none"} | settings)
    for weight in model.network.encoder.blocks.parameters():
        if weight.dim() == 2:  # Or each layer changes next to nothing.
            torch.nn.init.normal_(weight, std=0.1)
    return model


def passages_of(model):
    return [model.passage(split_words(p.text), key) for p, key in zip(POSTS, KEYS, strict=True)]


@pytest.mark.parametrize("family", ["bert", "distilbert", "modernbert"])
@pytest.mark.parametrize(("prefix", "kept"), [("none", [0, 1, 2]), ("vdain", [0, 4, 5])])
@torch.no_grad()
def test_the_student_has_the_lowest_layers_and_those_with_a_prefix(family, prefix, kept, tmp_path):
    teacher = teacher_of(family, prefix=prefix)
    student = student_of(teacher, 3)
    assert len(teacher.network.encoder.blocks) == teacher.network.encoder.layers == 6
    for block, index in zip(student.network.encoder.blocks, kept, strict=True):
        original = teacher.network.encoder.blocks[index]
        torch.testing.assert_close(block.state_dict(), original.state_dict())
    student.save(tmp_path)
    batch = student.collate(passages_of(student), TABLE)
    states = Model.load(tmp_path, CPU).network(batch).states
    torch.testing.assert_close(states, student.network(batch).states)


@pytest.mark.parametrize(("depth", "kept"), [(2, 1), (6, 2), (12, 5)])
def test_by_default_the_student_has_two_fifths_of_the_layers(depth, kept):
    teacher = make_model("bert", layers=depth, fusion="none", prefix="none")
    assert student_of(teacher, None).network.encoder.layers == kept


@torch.no_grad()
def test_the_loss_is_its_formula_word_by_word():
    teacher = teacher_of(prefix="none")
    student, passages = student_of(teacher, None), passages_of(teacher)
    ours, theirs = (
        torch.cat([model.network(model.collate([p], TABLE)).states[0] for p in passages])
        for model in (student, teacher)
    )
    p, q = ((teacher.network.entities.emit(s) / 2).softmax(dim=1) for s in (theirs, ours))
    error = (ours - theirs).square().sum() / (theirs - theirs.mean(dim=0)).square().sum()
    found = Imitation(student.network, teacher.network)(teacher.collate(passages, TABLE))
    torch.testing.assert_close(found["train/loss"], error + 4 * (p * (p / q).log()).sum(1).mean())


def test_it_comes_closer_and_only_its_encoder_changes():
    teacher = teacher_of(fusion="deha", context=["captions"], dropout=0)
    student, passages = student_of(teacher, None), passages_of(teacher)
    weights = {name: tensor.clone() for name, tensor in teacher.network.state_dict().items()}

    def score():
        objective = Imitation(student.network.eval(), teacher.network)
        return {"dev/f1": 1 - objective(teacher.collate(passages, TABLE))["train/loss"].item()}

    before = 1 - score()["dev/f1"]
    distil(student, teacher, passages * 16, TABLE, score, 4)
    assert 1 - score()["dev/f1"] < 0.9 * before
    torch.testing.assert_close(teacher.network.state_dict(), weights, rtol=0, atol=0)
    for name, tensor in student.network.state_dict().items():
        assert name.startswith("encoder.") or tensor.equal(weights[name])


@pytest.mark.parametrize(
    ("settings", "layers", "message"),
    [
        ({}, 2, "give 3 to 5"),
        ({"prefix": "none"}, 6, "give 1 to 5"),
        ({"vdain": {"depth": "all"}}, None, "no layer to spare"),
        ({"relation_head": "markers"}, None, "`markers` cannot be distilled"),
    ],
)
def test_what_cannot_be_made_shallower_is_refused(settings, layers, message):
    with pytest.raises(SidelightError, match=message):
        student_of(teacher_of(**settings), layers)
