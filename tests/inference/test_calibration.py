import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelight.evaluation.reliability import calibration_error
from sidelight.inference.calibration import Calibration

scores = st.floats(0, 1)


def sigmoid(value):
    return 1 / (1 + math.exp(-value))


def overconfident(count, seed):
    draw = random.Random(seed)
    odds = [draw.uniform(-2, 8) for _ in range(count)]
    return [(sigmoid(item), draw.random() < sigmoid(0.4 * item - 0.5)) for item in odds]


def test_a_fit_finds_the_true_curve_and_holds_on_new_claims():
    fitted, new = Calibration.fit(overconfident(8000, 0)), overconfident(8000, 1)
    assert (fitted.slope, fitted.shift) == pytest.approx((0.4, -0.5), abs=0.06)
    assert calibration_error(new) > 0.1
    assert calibration_error([(fitted(score), right) for score, right in new]) < 0.03


def test_a_fit_is_the_least_of_its_loss_on_a_grid():
    scored = overconfident(30, 2)

    def loss(slope, shift):
        probabilities = [
            (sigmoid(slope * math.log(s / (1 - s)) + shift), right) for s, right in scored
        ]
        surprise = -sum(math.log(p if right else 1 - p) for p, right in probabilities)
        return surprise + (math.log(slope) ** 2 + shift**2) / 2

    fitted = Calibration.fit(scored)
    least = min(loss(slope / 20, shift / 10) for slope in range(1, 40) for shift in range(-20, 20))
    assert least - 0.05 < loss(fitted.slope, fitted.shift) <= least


@given(st.lists(st.tuples(scores, st.booleans()), min_size=1, max_size=12), scores, scores)
def test_any_fit_keeps_scores_in_order_and_in_range(scored, one, other):
    fitted = Calibration.fit(scored)
    assert 0 <= fitted(min(one, other)) <= fitted(max(one, other)) <= 1


@given(st.lists(st.tuples(st.integers(0, 100), st.booleans()), min_size=1))
def test_the_error_is_the_weighted_gap_between_score_and_accuracy(percents):
    expected = 0
    for low in range(0, 100, 10):
        if value := [(p / 100, right) for p, right in percents if low <= min(p, 99) < low + 10]:
            score, accuracy = (sum(column) / len(value) for column in zip(*value, strict=True))
            expected += len(value) / len(percents) * abs(score - accuracy)
    scored = [(p / 100, right) for p, right in percents]
    assert calibration_error(scored) == pytest.approx(expected, abs=1e-9)
    assert calibration_error([]) is None
