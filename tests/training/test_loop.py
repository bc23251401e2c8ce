import random

import pytest

from sidelight.corpus.post import Entity, Post
from sidelight.training.loop import batches_by_length
from sidelight.training.optimiser import make_optimiser
from sidelight.training.settings import TrainSettings
from tests.networks import make_model


def test_batches_hold_every_example_once_and_group_like_lengths():
    lengths = [10, 100] * 20
    batches = batches_by_length(lengths, 4, random.Random(0))
    assert sorted(index for batch in batches for index in batch) == list(range(40))
    assert all(len({lengths[index] for index in batch}) == 1 for batch in batches)


def test_the_rate_warms_up_and_decays_and_the_crf_is_not_worn_down():
    network = make_model().network
    settings = TrainSettings(learning_rate=1.0, layer_decay=1, head_rate_factor=10, warmup=0.4)
    schedule = make_optimiser(network, settings, 5)
    groups = {
        id(parameter): group
        for group in schedule.optimizer.param_groups
        for parameter in group["params"]
    }
    crf, encoder = (
        groups[id(network.entities.crf.transitions)],
        groups[id(next(network.encoder.parameters()))],
    )
    assert (crf["weight_decay"], encoder["weight_decay"], crf["lr"] / encoder["lr"]) == (
        0,
        0.01,
        10,
    )
    rates = []
    for _ in range(5):
        rates.append(encoder["lr"])
        schedule.optimizer.step()
        schedule.step()
    assert rates == pytest.approx([1 / 2, 1, 1, 2 / 3, 1 / 3])


def test_each_layer_learns_more_slowly_than_the_one_above():
    network = make_model().network
    settings = TrainSettings(
        learning_rate=1.0, layer_decay=0.5, head_rate_factor=3, entity_rate_factor=3, warmup=0
    )
    groups = make_optimiser(network, settings, 5).optimizer.param_groups
    rates = {parameter: group["lr"] for group in groups for parameter in group["params"]}
    top = network.encoder.layers - 1
    for name, parameter in network.named_parameters():
        layer = int(name.split(".")[4]) if ".encoder.layer." in name else -1
        assert rates[parameter] == (0.5 ** (top - layer) if name.startswith("encoder.") else 3)


@pytest.mark.parametrize(
    ("labels", "factor", "rate"), [(4, "auto", 5), (51, "auto", 51), (132, "auto", 100), (51, 2, 2)]
)
def test_the_entity_layer_learns_faster_with_more_labels(labels, factor, rate):
    posts = [Post("Ann and Bob", entities=(Entity(0, 3, f"L{n}"),)) for n in range(labels)]
    network = make_model(posts=posts).network
    settings = TrainSettings(learning_rate=1.0, warmup=0, entity_rate_factor=factor)
    groups = make_optimiser(network, settings, 5).optimizer.param_groups
    rates = {parameter: group["lr"] for group in groups for parameter in group["params"]}
    assert (rates[network.entities.emit.weight], rates[network.entities.crf.transitions]) == (
        rate,
        5,
    )
