import json

import pytest
import torch

from sidelight.app.project.presets import TEMPLATE
from sidelight.corpus.errors import SidelightError
from sidelight.corpus.post import Post
from sidelight.inference.model import Model
from sidelight.inference.predictor import Predictor
from sidelight.models.centring import Centring
from sidelight.models.heads.relations import BACKWARD, BOTH_WAYS, PairHead
from sidelight.models.inputs import Pairs
from sidelight.stages.yaml_files import read_yaml
from tests.networks import CPU, KEYS, POSTS, TABLE, WIDTHS, make_model, training_inputs


def nested(dotted):
    settings = {}
    for key, value in dotted.items():
        *sections, leaf = key.split(".")[1:]
        (settings.setdefault(sections[0], {}) if sections else settings)[leaf] = value
    return settings


TABLES = {
    name: read_yaml(TEMPLATE / f"presets/ablations/{name}.yaml") for name in ("deha", "vdain")
}
ROWS = {
    title: nested(table["base"] | row)
    for table in TABLES.values()
    for title, row in table["rows"].items()
}
VARIANTS = ROWS | {
    "text": {"prefix": "none", "fusion": "none"},
    "both": {},
    "gated": {"prefix": "none", "fusion": "gated"},
    "context": {"context": ["captions", "ocr"], "context_tokens": 12},
    "no contrast": {"deha": {"global_contrast": "none", "local_contrast": "none"}},
    "entities": {"task": "entities"},
    "relations": {"task": "relations"},
    "markers": {"relation_head": "markers"},
    "markers alone": {"relation_head": "markers", "task": "relations"},
}


def total_loss(model, **inputs):
    return sum(model.network.losses(*training_inputs(model, **inputs)).parts.values())


@pytest.mark.parametrize("name", VARIANTS)
def test_every_parameter_gets_a_gradient(name):
    model = make_model(**VARIANTS[name])
    total_loss(model).backward()
    for key, parameter in model.network.named_parameters():
        assert parameter.grad is not None and parameter.grad.isfinite().all(), key
        # A softmax ignores what is added to all its keys.
        assert parameter.grad.any() or key.endswith("key.bias"), key


@pytest.mark.parametrize(
    ("main", "row"),
    [(name.upper(), row) for name, table in TABLES.items() for row in list(table["rows"])[1:]],
)
def test_each_ablation_changes_the_loss_on_the_same_weights(main, row):
    full, ablated = make_model(**ROWS[main]), make_model(**ROWS[row])
    if full.network.prefix:
        full.network.prefix.project.data *= 50  # Untrained, the prefix is too faint to measure.
    given = ablated.network.state_dict()
    shared = {
        k: v
        for k, v in full.network.state_dict().items()
        if k in given and given[k].shape == v.shape
    }
    ablated.network.load_state_dict(shared, strict=False)
    assert total_loss(full).item() == total_loss(full).item()
    assert abs(total_loss(full).item() - total_loss(ablated).item()) > 1e-4


@pytest.mark.parametrize("name", ["both", "markers", "w/o SAGC", "w/o MS-SLC", "Concatenate"])
def test_without_pictures_nothing_visual_learns_and_nothing_is_nan(name):
    model = make_model(**VARIANTS[name])
    total_loss(model, keys=[()] * len(POSTS)).backward()
    for key, parameter in model.network.named_parameters():
        if parameter.grad is not None:
            assert parameter.grad.isfinite().all(), key
            assert not (key.startswith(("prefix", "fusion")) and parameter.grad.any()), key


@pytest.mark.parametrize("name", ["both", "markers", "Direct", "w/o SAGC"])
def test_a_step_stays_on_its_device(name):
    """The meta device refuses what a GPU would: a stray CPU tensor, or a value read by the host."""
    model, meta = make_model(**VARIANTS[name]), torch.device("meta")
    model.network.to(meta)
    total_loss(model, device=meta).backward()
    assert all(parameter.grad.is_meta for parameter in model.network.parameters())


def without_scores(predictions):
    return [
        [
            (
                [(e.span, e.label) for e in post.entities],
                [(r.head, r.tail, r.label) for r in post.relations],
            )
            for post in (item.found, item.given)
            if post
        ]
        for item in predictions
    ]


@pytest.mark.parametrize("name", ["text", "both", "relations", "markers", "Random", "context"])
def test_a_saved_model_predicts_the_same_alone_and_in_a_batch(name, tmp_path):
    model = make_model("roberta", **VARIANTS[name])
    posts, keys = (
        [*POSTS, Post(""), Post(" \n"), Post("unseen Zebra " * 12)],
        [*KEYS, ("a",), (), ("b",)],
    )
    together = Predictor(model, TABLE)(posts, keys)
    model.save(tmp_path)
    loaded = Predictor(Model.load(tmp_path, CPU), TABLE)
    assert loaded(posts, keys) == together
    alone = [loaded([post], [key])[0] for post, key in zip(posts, keys, strict=True)]
    assert without_scores(alone) == without_scores(together)
    packed = Predictor(Model.load(tmp_path, CPU).packed(), TABLE)
    assert without_scores(packed(posts, keys)) == without_scores(together)
    assert not together[-2].post.entities
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    make_model().save(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(SidelightError, match="is not a whole model"):
        Model.load(tmp_path, CPU)
    (tmp_path / "model.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(SidelightError, match=r"format version 99.*Upgrade Sidelight"):
        Model.load(tmp_path, CPU)


def test_the_marker_head_is_equation_17():
    model = make_model(**VARIANTS["text"], task="relations", relation_head="markers")
    batch, targets, _ = training_inputs(model)
    head, (pack,) = model.network.relations, batch.packs
    logits = head(model.network(batch).states, targets.pairs)
    stock = model.network.encoder.transformer
    stock.set_attn_implementation("eager")
    for row in range(len(logits)):
        ids = pack.ids[pack.rows[row, pack.mask[row]]]
        assert sorted(ids[ids >= 696].tolist()) == [696, 697, 698, 699]
        first = stock(input_ids=ids[None]).last_hidden_state[0, 0]
        torch.testing.assert_close(
            logits[row], head.classify.weight @ first + head.classify.bias, atol=1e-5, rtol=0
        )


def test_pair_classes_unfold_into_directions():
    head = PairHead(4, labels=2, dropout=0)
    nowhere = torch.zeros(1, dtype=torch.long)
    logits = head(torch.randn(1, 1, 4), Pairs(nowhere, *torch.tensor([[[0, 1]]] * 2))) * 0 - 100
    logits[0, [0, head.class_of(0, BACKWARD), head.class_of(1, BOTH_WAYS)]] = torch.tensor(
        [0.2, 0.3, 0.5]
    ).log()
    torch.testing.assert_close(
        head.by_direction(logits)[0], torch.tensor([[0.1, 0, 0.5], [0.1, 0.3, 0.5]])
    )


def test_centring_counts_only_what_is_present():
    centring, pictures = Centring(WIDTHS, 0.0), TABLE.batch(KEYS)
    centring.fit([TABLE.batch(KEYS[:1]), TABLE.batch([()]), TABLE.batch(KEYS[1:])])
    torch.testing.assert_close(centring.vit, pictures.vit.values[pictures.vit.mask].mean(dim=0))
    regions = centring(pictures).regions
    torch.testing.assert_close(regions.values.square().mean(dim=-1), regions.mask.float())


def test_a_model_that_lacks_a_key_means_what_the_papers_do(tmp_path):
    papers = {
        "feature_dropout": 0.0,
        "deha": {"scene": "resnet", "merge": "gated"},
        "vdain": {"attention": "joint", "depth": "all", "gate_start": "even", "embedding": False},
    }
    model = make_model(**papers)
    model.save(tmp_path)
    description = json.loads((tmp_path / "model.json").read_bytes())
    stored = description["network"]["settings"]
    del stored["feature_dropout"], stored["deha"]["scene"]
    for key in papers["vdain"]:
        del stored["vdain"][key]
    (tmp_path / "model.json").write_text(json.dumps(description))
    loaded = Model.load(tmp_path, CPU).network.settings
    assert loaded.model_dump(exclude={"encoder"}) == model.network.settings.model_dump(
        exclude={"encoder"}
    )
