import numpy as np
import pytest
import torch

from sidelight.training.decoding_bias import tune_bias
from tests.networks import make_model


def counter(bias, posts, tilt):
    """Each post has one candidate, which is found if its logit is above the bias."""
    random = np.random.default_rng(0)
    gold = random.random(posts) < 0.4
    logits = np.where(gold, 1.5, -1.5) + random.normal(size=posts) + tilt

    def counts():
        found = logits > bias.item()
        return np.stack([2 * (found & gold), found.astype(int) + gold], axis=1)

    return counts


@pytest.mark.parametrize("tilt", [-3, -1.5, 2])
def test_a_tilted_head_is_moved_to_the_best_f1(tilt):
    bias = torch.tensor(0.0)
    counts = counter(bias, 2000, tilt)
    shift = tune_bias(bias, counts)
    assert bias == shift

    def f1(value):
        bias.fill_(value)
        return np.divide(*counts().sum(axis=0))

    assert shift == max(np.arange(-5, 5.5, 0.5), key=f1) != 0


@pytest.mark.parametrize(("posts", "tilt"), [(2000, 0), (20, -0.7)])
def test_a_gain_that_may_be_chance_moves_nothing(posts, tilt):
    bias = torch.tensor(0.25)
    assert tune_bias(bias, counter(bias, posts, tilt)) == 0
    assert bias == 0.25


@pytest.mark.parametrize("relation_head", ["pairs", "markers"])
def test_the_null_bias_is_that_of_each_heads_first_class(relation_head):
    for head in make_model(relation_head=relation_head).network.heads.values():
        head.null_bias.fill_(77)
        (bias,) = [weights for weights in head.parameters() if 77 in weights]
        assert (bias == 77).nonzero().tolist() == [[0]]
