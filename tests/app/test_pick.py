import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest

from sidelight import load
from sidelight.corpus.duplicates import normalised
from sidelight.inference.selection import diverse_order
from tests.projects import sidelight
from tests.tiny import SAMPLE, sample_rows, write_rows

ROWS = [{"text": row["text"], "image": row.get("image")} for row in sample_rows("dev")]


@pytest.fixture
def pick(trained, tmp_path):
    def run(rows, *options):
        source = write_rows(tmp_path / "posts.jsonl", rows)
        model, images = trained("text") / "artifacts/model", SAMPLE / "pictures"
        return sidelight("pick", model, "--input", source, "--images", images, *options)

    return run


def texts_of(tasks):
    return [normalised(task["data"]["text"]) for task in json.loads(tasks)]


@pytest.mark.parametrize("seed", range(5))
def test_each_next_post_has_the_most_entropy_times_distance(seed):
    draw = np.random.default_rng(seed)
    entropies, embeddings = draw.random(12), draw.normal(size=(12, 4))
    centred, chosen = embeddings - embeddings.mean(axis=0), []

    def worth(n):
        distances = (
            1 - centred[n] @ centred[m] / math.hypot(*centred[n]) / math.hypot(*centred[m])
            for m in chosen
        )
        return entropies[n] * min([1, *distances])

    while len(chosen) < 12:
        chosen.append(max(set(range(12)) - set(chosen), key=worth))
    assert diverse_order(entropies, embeddings, 20) == chosen


def test_tasks_have_the_models_answer_a_score_the_picture_and_a_config(pick, trained, tmp_path):
    assert pick(ROWS, "--count", 5, "--output", tmp_path / "tasks.json").error is None
    tasks = json.loads((tmp_path / "tasks.json").read_bytes())
    model = load(trained("text") / "artifacts/model")
    for task in tasks:
        (prediction,) = task["predictions"]
        spans = [result["value"] for result in prediction["result"] if result["type"] == "labels"]
        assert [(span["start"], span["end"], *span["labels"]) for span in spans] == [
            (*e.span, e.label) for e in model.extract(task["data"]["text"]).entities
        ]
        assert task["data"]["picture_previews"][0].startswith("data:image/jpeg;base64,/9j/")
    everything = [
        task["predictions"][0]["score"] for task in json.loads(pick(ROWS, "--count", 99).out)
    ]
    assert len(tasks) == 5 and tasks[0]["predictions"][0]["score"] == min(everything)
    config = ElementTree.parse(tmp_path / "tasks.config.xml")
    assert tuple(label.get("value") for label in config.iter("Label")) == model.entity_labels
    assert config.find("Image").get("valueList") == "$picture_previews"
    assert "exists already" in pick(ROWS, "--count", 5, "--output", tmp_path / "tasks.json").error


def test_no_twin_and_no_labelled_or_picked_post_is_picked(pick, tmp_path):
    twins = [{"text": f"RT @a: {row['text'].upper()} https://example.org/x"} for row in ROWS]
    rows = [*ROWS, *twins, {"text": " "}, sample_rows("dev")[0]]
    (tmp_path / "first.json").write_text(first := pick(rows, "--count", 6).out, "utf-8")
    rest = pick(rows, "--count", 999, "--skip", tmp_path / "first.json").out
    wanted = {normalised(row["text"]) for row in ROWS} - {normalised(ROWS[0]["text"])}
    assert sorted(texts_of(first) + texts_of(rest)) == sorted(wanted)
    assert "has no post that" in pick(ROWS, "--count", 1, "--skip", SAMPLE / "dev.jsonl").error


def test_only_the_named_labels_are_offered_and_they_stay_text(pick, tmp_path):
    ran = pick(ROWS, "--count", 99, "--labels", 'PER,<a b="c">', "--config", tmp_path / "c.xml")
    results = [r for task in json.loads(ran.out) for r in task["predictions"][0]["result"]]
    assert {r["value"]["labels"][0] for r in results if r["type"] == "labels"} == {"PER"}
    labels = ElementTree.parse(tmp_path / "c.xml").iter("Label")
    assert [label.get("value") for label in labels] == ["PER", '<a b="c">']


def test_no_task_has_an_empty_list_of_pictures(pick):
    rows = [ROWS[0], {"text": "No picture"}, {"text": "A lost one", "image": "gone.jpg"}]
    tasks = json.loads(pick(rows, "--count", 3).out)
    assert [len(task["data"]["picture_previews"]) for task in tasks] == [1, 1, 1]
