"""A corpus of several files, each labelled for some types, and going on from an earlier model."""

import json
import shutil

import pytest

from sidelight import SidelightError, load
from sidelight.corpus.partial import repeats
from sidelight.corpus.post import Entity, Post, load_posts
from tests.conftest import KINDS
from tests.projects import assert_same, make_project, run_stages, sidelight
from tests.tiny import SAMPLE, sample_rows, write_rows, write_tagger

ROWS = [
    {"text": row["text"], "entities": row["entities"]}
    for row in sample_rows("train")
    if len(row["entities"]) > 1
]
STILL = {"train__learning_rate": 1e-12, "train__epochs": 1}


def without(label, rows):
    return [row | {"entities": [e for e in row["entities"] if e["label"] != label]} for row in rows]


def metrics_of(project):
    return json.loads((project / "metrics.json").read_bytes())["test"]["entities"]


@pytest.fixture
def weeks(tmp_path):
    """The first is labelled for all but PER, and the second is CoNLL."""
    first = write_rows(tmp_path / "week1.jsonl", without("PER", ROWS[12:]))
    lines = []
    for row in ROWS[:12]:
        start = 0
        for word in row["text"].split():
            start = row["text"].index(word, start)
            inside = [e for e in row["entities"] if e["start"] <= start < e["end"]]
            tags = [("B-" if e["start"] == start else "I-") + e["label"] for e in inside]
            lines.append(f"{word} {(tags or ['O'])[0]}")
        lines.append("")
    (tmp_path / "week2.conll").write_text("\n".join(lines), "utf-8")
    return [first, tmp_path / "week2.conll"]


def test_check_asks_about_a_type_that_a_file_never_uses(weeks):
    assert "week1.jsonl never uses PER" in sidelight("check", *weeks).out
    answer = ("--types", "week1.jsonl=ANIMAL,LOC,ORG")
    assert "never uses PER" not in sidelight("check", *weeks, *answer).out
    assert (
        "has the type LOC" in sidelight("check", *weeks, "--types", "week1.jsonl=ANIMAL,ORG").error
    )
    assert "none of the files" in sidelight("check", *weeks, "--types", "other=LOC").error


@pytest.mark.slow
def test_a_new_type_is_learnt_beside_a_file_that_leaves_it_unmarked(weeks, tiny, tmp_path):
    test = write_rows(tmp_path / "test.jsonl", ROWS[12:])
    files = {"corpus.train": weeks, "corpus.dev": test, "corpus.test": test}

    def recall(name, types):
        changes = {"corpus__types": types, "train__epochs": 20, "train__tune_bias": False}
        project = make_project(tmp_path / name, tiny, "text", files, **changes)
        return metrics_of(run_stages(project))["by_label"]["PER"]["recall"]

    said = recall("said", {"week1.jsonl": ["ANIMAL", "LOC", "ORG"]})
    assert said == recall("guessed", {})
    assert said > 0.3 + recall("denied", {"week1.jsonl": ["ANIMAL", "LOC", "ORG", "PER"]})


def test_a_type_is_scored_only_where_it_was_labelled(tmp_path):
    some = [row | {"labelled_types": ["ANIMAL", "LOC", "ORG"]} for row in without("PER", ROWS[5:])]
    gold = write_rows(tmp_path / "gold.jsonl", ROWS[:5] + some)
    scores = json.loads(sidelight("score", gold, write_rows(tmp_path / "p", ROWS), "--json").out)
    people = sum(e["label"] == "PER" for row in ROWS[:5] for e in row["entities"])
    assert scores["entities"]["f1"] == 1
    assert scores["entities"]["by_label"]["PER"]["support"] == people > 0


@pytest.mark.parametrize("kind", ["text", "vdain"])
def test_going_on_starts_with_the_earlier_models_answers(kind, trained, tiny, tmp_path):
    earlier = trained(kind)
    start = {"train__start_from": str(earlier / "artifacts/model")}
    project = make_project(tmp_path, tiny, **KINDS[kind], **start, **STILL)
    new, old = (
        load_posts(folder / "artifacts/predictions/test.jsonl")
        for folder in (run_stages(project), earlier)
    )
    assert_same(new, old, tolerance=0.05)


def test_a_taggers_labels_stay_and_the_corpus_adds_its_own(tiny, tmp_path, caplog):
    tagger = write_tagger(tmp_path / "tagger")
    project = run_stages(make_project(tmp_path / "p", tiny, "text", train__start_from=tagger))
    shutil.rmtree(tagger)
    assert load(project / "artifacts/model").entity_labels == (
        "MISC",
        "PER",
        "ANIMAL",
        "LOC",
        "ORG",
    )
    assert "No training post is labelled for MISC" in caplog.text
    assert "MISC" not in metrics_of(project)["by_label"]


def test_a_project_cannot_start_from_the_model_that_it_replaces(tiny, tmp_path):
    files = {"corpus.train": SAMPLE / "train.jsonl"}
    project = make_project(tmp_path, tiny, "text", files, train__start_from="artifacts/model")
    with pytest.raises(SidelightError, match="which training replaces"):
        run_stages(project, "sources")


@pytest.mark.parametrize(("old", "times"), [(0, 1), (100, 1), (300, 3), (4000, 5)])
def test_the_few_posts_of_a_new_type_come_several_times_in_an_epoch(old, times):
    first = Post("Ann", entities=(Entity(0, 3, "PER"),), labelled_types=("PER",))
    second = Post("Tea", entities=(Entity(0, 3, "FOOD"),))
    assert repeats([first] * old + [second] * 100) == [1] * old + [times] * 100


def test_a_small_dev_split_cannot_choose_an_early_epoch(tiny, tmp_path, monkeypatch):
    falling = iter(range(8, 0, -1))
    monkeypatch.setattr("sidelight.stages.train.score", lambda *_: {"f1": next(falling) / 10})
    files = {"corpus.train": write_rows(tmp_path / "posts.jsonl", ROWS)}
    project = run_stages(make_project(tmp_path / "p", tiny, "text", files, train__epochs=8))
    assert "Epoch 6 of 8 was kept" in (project / "report/index.html").read_text("utf-8")
