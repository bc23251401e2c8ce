import csv
import io

import numpy as np
import pytest

from sidelight.app.output.comparison import render_comparison
from sidelight.evaluation.comparison import Run, compare, difference
from sidelight.evaluation.scores import f1_of


def counts(right):
    return [[2 * int(hit), 2] for hit in right]


def run(hits, posts="same"):
    tallies = counts([1] * hits + [0] * (10 - hits))
    scores = dict.fromkeys(["precision", "recall", "f1"], f1_of(tallies))
    scores = {"entities": scores | {"posts_with_picture": 0}}
    return Run({"dev": scores, "test": scores}, posts, {"entities": tallies}, 90)


@pytest.mark.parametrize(("spread", "posts"), [(0.05, 300), (0, 150)], ids=["seeds", "posts"])
def test_the_interval_holds_the_true_difference_whichever_error_is_larger(
    spread, posts, monkeypatch
):
    monkeypatch.setattr("sidelight.evaluation.comparison._RESAMPLES", 200)
    draw, found = np.random.default_rng(0), []
    for _ in range(60):
        hardness = draw.random(posts)
        sides = (
            [counts(hardness < draw.normal(true, spread)) for _ in range(3)] for true in (0.7, 0.6)
        )
        found.append(difference(*sides))
    assert sum(gain.low <= 10 <= gain.high for gain in found) >= 54
    assert np.mean([gain.value for gain in found]) == pytest.approx(10, abs=1.5)
    assert np.mean([gain.high - gain.low for gain in found]) < 40


def test_each_format_gives_mean_spread_difference_and_time_and_a_title_stays_text():
    title = r"=a|b_c & 5% \input{x} <i>"
    rows = compare(
        {"text": [run(4), run(5), run(6)], title: [run(7), run(8), run(9)], "x": [run(1, "other")]}
    )
    markdown = render_comparison(rows, "markdown").splitlines()
    assert markdown[3].startswith(r"| =a\|b\_c \& 5% \\input{x} \<i> | entities | 80.0 ± 10.0 |")
    assert "| +30.0 (" in markdown[3]
    assert markdown[2].endswith("| - | 1.5 |") and markdown[4].endswith("| - | 1.5 |")
    latex = render_comparison(rows, "latex")
    assert r"b\_c \& 5\% \textbackslash{}input\{x\}" in latex and r"80.0 $\pm$ 10.0" in latex
    second = list(csv.DictReader(io.StringIO(render_comparison(rows, "csv")[1:])))[1]
    assert [second[key] for key in ("name", "F1", "F1 sd", "difference")] == [
        f"'{title}",
        "80.0",
        "10.0",
        "30.0",
    ]
