import random

import pytest

from sidelight.app.output.comparison import render_comparison
from sidelight.evaluation.comparison import Run, compare
from sidelight.evaluation.ensemble import ensemble, majority
from sidelight.evaluation.scores import f1_counts, score


@pytest.mark.parametrize("count", [3, 5])
def test_the_majority_is_what_more_seeds_found_than_did_not(count):
    draw, items = random.Random(count), [(label, (n, n + 1)) for label in "AB" for n in range(4)]
    seeds = [[set(draw.sample(items, 4)) for _ in range(30)] for _ in range(count)]
    for post, voted in enumerate(majority(seeds)):
        for item in items:
            found = [item in seed[post] for seed in seeds]
            assert (item in voted) == (found.count(True) > found.count(False))


def test_seeds_that_err_on_different_posts_make_a_row_without_a_mistake():
    gold, runs, answers = [{("A", (0, 1))} for _ in range(3)], [], []
    for wrong in range(3):
        found = [{("B", (0, 1))} if post == wrong else items for post, items in enumerate(gold)]
        answers.append({split: {"entities": (gold, found)} for split in ("dev", "test")})
        metrics = {split: {"entities": score(gold, found)} for split in ("dev", "test")}
        runs.append(Run(metrics, "posts", {"entities": f1_counts(gold, found)}, 60))
    rows = compare({"text": runs, "voted": [ensemble(runs, answers)]})
    last = render_comparison(rows, "markdown").splitlines()[-1]
    assert last.startswith("| voted | entities | 100.0 | 100.0 | 100.0 | 100.0 | +33.3 (")
    assert last.endswith("| 3.0 |")
