"""Each fast path of a training step against the plain one."""

from collections import Counter

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from sidelight.batching.buckets import bucketed
from sidelight.batching.pictures import PictureTable
from sidelight.corpus.errors import SidelightError
from sidelight.inference.predictor import Predictor
from sidelight.models.attention import _attend
from sidelight.models.dropout import Dropout
from sidelight.training import graphs
from sidelight.training.examples import ExampleMaker
from sidelight.training.loop import Trainer
from sidelight.training.optimiser import make_optimiser
from sidelight.training.settings import TrainSettings
from sidelight.training.step import check_graphs
from tests.networks import (
    CPU,
    KEYS,
    POSTS,
    WIDTHS,
    make_model,
    picture_inputs,
    random_bank,
    training_inputs,
)

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def without_dropout(**settings):
    model = make_model(**settings)
    for module in model.network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    model.network.train()
    return model


def trainer_of(model, device="cpu", **settings):
    model.network.to(device)
    maker = ExampleMaker(model, POSTS)
    examples = [
        example for post, key in zip(POSTS, KEYS, strict=True) for example in maker(post, key)
    ]
    bank = random_bank(device=device)
    table = PictureTable(picture_inputs, WIDTHS, model.device, resident=True)
    plain = {"learning_rate": 1e-3, "precision": "float32", "batch_size": 6, "adversarial": 0}
    exact = {"adversarial_share": 1, "sparse_backward": 0}
    settings = plain | exact | {"cuda_graphs": False, "epochs": 10} | settings
    return Trainer(model, examples, table, bank, TrainSettings(**settings))


def losses(trainer, batches):
    return [trainer.step(trainer.examples[part])["train/loss"].item() for part in batches]


def test_used_rows_train_as_plain_adamw_does():
    plain, fast = without_dropout(), without_dropout()
    trainer = trainer_of(fast)
    schedule, inputs = make_optimiser(plain.network, trainer.settings, 10), training_inputs(plain)
    for _ in range(4):
        plain.network.zero_grad()
        sum(plain.network.losses(*inputs).parts.values()).backward()
        norm = torch.nn.utils.clip_grad_norm_(plain.network.parameters(), 1.0)
        schedule.optimizer.step()
        schedule.step()
        found = trainer.step(trainer.examples)["train/gradient_norm"]
        assert norm > 1 and found.item() == pytest.approx(norm.item(), rel=1e-4)
    ids = torch.arange(700)
    assert len(trainer.rows.rows) < 100
    assert torch.equal(trainer.rows(ids), trainer.rows.whole()(ids))
    fast.network.encoder.transformer.set_input_embeddings(trainer.rows.whole())
    torch.testing.assert_close(
        fast.network.state_dict(), plain.network.state_dict(), atol=1e-4, rtol=0
    )


def test_an_adversarial_step_adds_the_gradient_of_a_harder_batch_and_leaves_no_push_behind():
    plain, inputs = without_dropout(), training_inputs(make_model())
    table = plain.network.encoder.transformer.get_input_embeddings().weight

    def loss():
        total = sum(plain.network.losses(*inputs).parts.values())
        total.backward()
        return total.item()

    clean = loss()
    table.data += 0.1 * table.grad / table.grad.square().sum().sqrt()
    assert loss() > clean
    trainer = trainer_of(without_dropout(), adversarial=0.1, learning_rate=1e-30)
    before = trainer.rows.rows.clone()
    figures = trainer.step(trainer.examples)
    norm = torch.nn.utils.get_total_norm(
        [parameter.grad for parameter in plain.network.parameters()]
    )
    assert figures["train/loss"].item() == pytest.approx(clean)
    assert figures["train/gradient_norm"].item() == pytest.approx(norm.item(), rel=1e-4)
    assert torch.equal(trainer.rows.rows, before)


@pytest.mark.parametrize(("share", "count"), [(0.01, 1), (0.3, 2), (0.5, 3)])
def test_the_adversarial_pass_takes_the_hardest_posts_at_their_weight_in_the_batch(share, count):
    def trainer_with(**settings):
        return trainer_of(without_dropout(), max_gradient_norm=1e9, learning_rate=1e-30, **settings)

    def gradients(trainer, examples):
        trainer.step(examples)
        return {n: p.grad.clone() for n, p in trainer.model.network.named_parameters()}

    plain = trainer_with()
    clean, rows = gradients(plain, plain.examples), plain.rows.rows
    tokens = [[t for word in e.passage.token_ids for t in word] for e in plain.examples]
    times = Counter(token for post in tokens for token in post)
    parts = [
        sum(rows.grad[plain.rows.indices[token]].square().sum() / times[token] for token in post)
        for post in tokens
    ]
    hard = [plain.examples[n] for n in sorted(range(6), key=lambda n: -parts[n])[:count]]
    rows.data += 0.1 * rows.grad / rows.grad.norm()
    wanted = {n: clean[n] + count / 6 * g for n, g in gradients(plain, hard).items()}
    fast = trainer_with(adversarial=0.1, adversarial_share=share)
    torch.testing.assert_close(gradients(fast, fast.examples), wanted, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("precision", "is_sparse"), [("float32", True), ("bfloat16", False)])
def test_the_backward_pass_is_sparse_in_single_precision_alone(precision, is_sparse):
    def norm(lost):
        trainer = trainer_of(without_dropout(), precision=precision, sparse_backward=lost)
        return trainer.step(trainer.examples)["train/gradient_norm"].item()

    assert (norm(0.5) != norm(0)) == is_sparse
    assert norm(1e-9) == pytest.approx(norm(0), rel=1e-4)


@pytest.mark.parametrize("context", [[], ["captions"]])
def test_cached_states_train_as_frozen_layers_do_and_are_computed_once(context):
    plain, cached = (
        trainer_of(without_dropout(vdain={"depth": 1}, context=context), frozen_layers=1)
        for _ in range(2)
    )
    plain.model.network.encoder.frozen = None
    cached.cache_frozen_states()
    lowest, top = cached.model.network.encoder.transformer.encoder.layer
    before, calls = [layer.output.dense.weight.clone() for layer in (lowest, top)], []
    lowest.register_forward_hook(lambda *_: calls.append(1))
    cached.model.network.train()
    batches = [slice(6), slice(3), slice(2, 5)]
    assert losses(cached, batches) == pytest.approx(losses(plain, batches), rel=1e-4)
    assert not calls
    assert torch.equal(lowest.output.dense.weight, before[0])
    assert not torch.equal(top.output.dense.weight, before[1])


def test_over_frozen_layers_the_adversarial_pass_has_a_higher_loss():
    trainer = trainer_of(without_dropout(prefix="none"), frozen_layers=1, adversarial=1.0)
    seen = []
    trainer.step.objective.register_forward_hook(lambda *call: seen.append(call[2]["train/loss"]))
    losses(trainer, [slice(6)] * 2)
    assert seen[1] > seen[0] and seen[3] > seen[2]


def test_a_layer_must_be_left_to_learn():
    with pytest.raises(SidelightError, match="leaves none of the encoder's 2 separate layers"):
        trainer_of(make_model(), frozen_layers=2)


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    def dropped(seed):
        torch.manual_seed(seed)
        return Dropout(0.1)(torch.ones(301, 333))

    assert (dropped(0) == 0).float().mean() == pytest.approx(0.1, abs=0.003)
    assert dropped(0).mean() == pytest.approx(1, abs=0.004)
    assert torch.equal(dropped(0), dropped(0)) and not torch.equal(dropped(0), dropped(1))
    assert Dropout(0.1).eval()(torch.ones(99)).all()


def test_attention_with_dropout_is_torchs_own_on_average():
    torch.manual_seed(0)
    parts = torch.randn(3, 2, 5, 2, 4, requires_grad=True)
    mask = torch.arange(5) < torch.tensor([[5], [3]])
    plain, undropped = (_attend(*parts, mask, share) for share in (0, 1e-9))
    torch.testing.assert_close(undropped, plain)
    torch.testing.assert_close(*(torch.autograd.grad(o.sum(), parts) for o in (undropped, plain)))
    draws = torch.stack([_attend(*parts.detach(), mask, 0.3) for _ in range(500)])
    assert (draws.mean(dim=0) - plain).abs().max() < 0.15 < (draws[0] - plain).abs().max()


@pytest.mark.parametrize("head", ["pairs", "markers"])
def test_fixed_shapes_change_no_loss_and_no_gradient(head):
    model = make_model(relation_head=head, window=16)
    batch, targets, known = training_inputs(model)

    def outcome(*inputs):
        parts = model.network.losses(*inputs, known).parts
        return parts, torch.autograd.grad(sum(parts.values()), list(model.network.parameters()))

    padded = bucketed(batch, targets)
    assert len(padded[0].packs[0].ids) > len(batch.packs[0].ids)
    torch.testing.assert_close(outcome(*padded), outcome(batch, targets), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_bfloat16_stays_near_single_precision(device):
    plain, low = (
        losses(trainer_of(without_dropout(), device, precision=item), [slice(6)] * 4)
        for item in ("float32", "bfloat16")
    )
    assert low != plain
    assert low == pytest.approx(plain, rel=0.02)


@pytest.mark.parametrize("head", ["pairs", "markers"])
def test_dev_is_scored_in_bfloat16_much_as_in_single_precision(head):
    trainer = trainer_of(make_model(relation_head=head), precision="bfloat16")
    predictor = Predictor(trainer.model, trainer.step.pictures)
    plain = predictor(POSTS, KEYS)
    with trainer.step.precision():
        low = predictor(POSTS, KEYS)
    ones, others = (
        {(n, e.span, e.label): e.score for n, item in enumerate(way) for e in item.post.entities}
        for way in (plain, low)
    )
    shared = ones.keys() & others.keys()
    assert len(shared) > 0.8 * len(ones) and ones != others
    assert [others[key] for key in shared] == pytest.approx([ones[key] for key in shared], abs=0.02)


class TracingRecorder:
    """A CPU's stand-in for a CUDA graph: it replays the recorded operations on the same memory,
    and runs none of our Python.
    """

    def warm_up(self, work):
        return work()

    def record(self, work):
        figures = []
        graph = make_fx(lambda: figures.append(work()) or figures[0])()
        return lambda: figures.pop() if figures else torch.no_grad()(graph)()


@pytest.mark.parametrize("device", DEVICES)
def test_replayed_graphs_train_as_eager_steps_do(device, monkeypatch):
    if device == "cpu":
        monkeypatch.setattr(graphs, "CudaRecorder", TracingRecorder)
    batches = [slice(6), slice(3, 6), slice(1), slice(2, 6), slice(4), slice(3, 4), slice(5)]
    eager, graphed = (
        trainer_of(without_dropout(), device, cuda_graphs=item, adversarial=0.1)
        for item in (False, True)
    )
    assert losses(graphed, batches) == pytest.approx(losses(eager, batches), rel=1e-3)
    assert len(graphed.step.graphs.graphs) == 1


@needs_gpu
@pytest.mark.parametrize(
    ("family", "model", "train"),
    [
        ("bert", {"relation_head": "markers"}, {}),
        ("bert", {"fusion": "gated", "context": ["captions"]}, {}),
        ("roberta", {"vdain": {"depth": 1}}, {"frozen_layers": 1, "adversarial": 0}),
        ("modernbert", {}, {}),
        ("distilbert", {}, {}),
        ("electra", {"prefix": "none", "fusion": "none"}, {}),
    ],
    ids=str,
)
def test_cuda_graphs_are_the_default_and_train_as_the_cpu_does(family, model, train, monkeypatch):
    monkeypatch.setattr("sidelight.training.step._MOST_TOKENS_IN_A_GRAPH", 110)
    plain, graphed = (
        trainer_of(
            without_dropout(family=family, **model),
            device,
            **{"cuda_graphs": "auto", "adversarial": 0.1} | train,
        )
        for device in ("cpu", "cuda")
    )
    batches = [slice(2), slice(2), slice(6)] * 5
    assert losses(graphed, batches) == pytest.approx(losses(plain, batches), rel=5e-3)
    assert graphed.step.graphs.graphs and not plain.step.graphs


@needs_gpu
def test_prediction_on_cuda_is_in_bfloat16_and_near_the_cpus():
    def scores(model):
        found = Predictor(model, PictureTable(picture_inputs, WIDTHS, model.device))(POSTS, KEYS)
        return {(n, e.span, e.label): e.score for n, p in enumerate(found) for e in p.post.entities}

    model = make_model()
    plain = scores(model)
    model.network.cuda()
    fast = scores(model.packed())
    shared = plain.keys() & fast.keys()
    assert len(shared) > 0.9 * len(plain)
    assert [fast[key] for key in shared] == pytest.approx([plain[key] for key in shared], abs=0.02)


def test_pictures_that_are_read_ahead_are_read_once_and_give_the_same_batch():
    read = []
    table = PictureTable(lambda key: read.append(key) or picture_inputs(key), WIDTHS, CPU)
    expected = table.batch(KEYS)
    read.clear()
    for keys in table.reading_ahead([KEYS[:1], KEYS, KEYS[3:4]], lambda keys: keys):
        if len(keys) > 1:
            assert torch.equal(table.batch(keys).vit.values, expected.vit.values)
    assert sorted(read) == ["a", "a", "b", "b", "c", "caption", "d"]


@needs_gpu
@pytest.mark.parametrize("cuda_graphs", [False, True])
def test_the_host_never_waits_inside_a_step(cuda_graphs):
    trainer = trainer_of(make_model(), "cuda", precision="auto", cuda_graphs=cuda_graphs)
    losses(trainer, [slice(6)] * 5)
    torch.cuda.set_sync_debug_mode("error")
    try:
        figures = trainer.step(trainer.examples)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert figures["train/loss"].isfinite()


def test_graphs_are_refused_without_a_gpu():
    with pytest.raises(SidelightError, match="needs one CUDA GPU"):
        check_graphs(TrainSettings(cuda_graphs=True), CPU)
