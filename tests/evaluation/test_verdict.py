import json
import shutil

import pytest

from sidelight.evaluation.verdict import verdict
from sidelight.stages import layout
from tests.projects import run_stages, set_params, sidelight


def scores(**more):
    control = {"f1_no_picture": 0.72, "gain_no_picture_low": -0.03, "gain_no_picture_high": -0.01}
    return {"entities": {"f1": 0.7, "posts_with_picture": 9, "gain_low": 0.05} | control | more}


def test_a_model_that_does_best_without_pictures_is_not_said_to_gain_from_them():
    answer, next_step = verdict(scores(), "deha")
    assert (
        "pictures hurt: -2.0 F1 against this model without them (95% interval -3.0 to -1.0)"
        in answer
    )
    assert "preset text && dvc repro && sidelight preset deha" in next_step
    assert verdict(scores(posts_with_picture=0), "text") == []


@pytest.mark.parametrize(
    ("low", "answer", "next_step"),
    [
        (0.01, "helped", "sidelight compare text deha"),
        (-0.01, "did not clearly help", "do without them"),
    ],
)
def test_a_text_only_run_is_the_better_evidence(low, answer, next_step):
    first, last = verdict(
        scores(f1_text_only=0.68, gain_text_only_low=low, gain_text_only_high=0.04), "deha"
    )
    assert f"pictures {answer}: +2.0 F1 against a text-only run" in first
    assert next_step in last


def test_a_project_is_set_against_its_own_text_only_run_while_that_is_like_it(
    trained, tmp_path, monkeypatch
):
    project = shutil.copytree(trained("text"), tmp_path / "p")
    monkeypatch.chdir(project)
    text_only = shutil.copy(layout.PREDICTIONS / "test.jsonl", tmp_path)
    sidelight("preset", "deha")

    def metrics(*stages):
        return json.loads((run_stages(project, *stages) / "metrics.json").read_bytes())["test"][
            "entities"
        ]

    set_params(project, evaluate__resamples=2000)
    found = metrics()
    arguments = [layout.posts("test"), layout.PREDICTIONS / "test.jsonl", "--against", text_only]
    expected = json.loads(sidelight("score", *arguments, "--json").out)["entities"]
    assert [
        found[key] for key in ("f1_text_only", "gain_text_only_low", "gain_text_only_high")
    ] == [expected[key] for key in ("f1_against", "gain_low", "gain_high")]
    assert "against a text-only run" in layout.REPORT.read_text("utf-8")
    set_params(project, train__learning_rate=1e-9)
    assert "f1_text_only" not in metrics("evaluate")
