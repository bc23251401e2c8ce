import csv
import io
import json
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from sidelight import Entity, Extractor, Post, Relation
from sidelight.app.formats import Outcome, make_format
from sidelight.corpus.readers import read_posts
from tests.projects import sidelight
from tests.tiny import SAMPLE, code_in, sample_rows, write_rows


@pytest.fixture
def predict(trained):
    return lambda *options, kind="text", **more: sidelight(
        "predict", trained(kind) / "artifacts/model", *options, **more
    )


def test_failures_get_a_line_and_the_rest_go_on(predict):
    lines = b'{"text": "Hi Lynx", "date": "d"}\nbad\n{"text": "Hi Lynx", "image": "gone.jpg"}\n'
    ran = predict("--input", "-", "--images", SAMPLE / "pictures", kind="deha", stdin=lines)
    fine, unread, blind = map(json.loads, ran.out.splitlines())
    assert "error" not in fine and fine["date"] == "d"
    assert "line 2: this is not JSON" in unread["error"]
    assert "gone.jpg is not among the pictures" in blind["error"]
    assert blind["entities"] == fine["entities"]
    assert "2 of 3 posts" in ran.error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Give either --text"),
        (["--input", "gone"], "gone cannot be read"),
        (["--text", "a", "--images", "."], "go with --input"),
        (["--text", "a", "--caption", "c"], "not trained on imported captions"),
    ],
)
def test_mistakes_give_one_message(predict, options, message):
    ran = predict(*options)
    assert message in ran.error and not ran.out


@pytest.mark.parametrize("form", ["jsonl", "csv", "label-studio"])
def test_a_stopped_run_carries_on_to_the_same_bytes(predict, form, tmp_path, monkeypatch):
    monkeypatch.setattr("sidelight.app.extractor._POSTS_AT_ONCE", 10)
    options, output = ["--input", SAMPLE / "test.jsonl", "--format", form], tmp_path / "out"
    whole, original, read = predict(*options).out.encode(), Extractor.run, []

    def run(self, requests):
        read.extend(requests)
        if len(read) == 30:
            raise KeyboardInterrupt
        return original(self, requests)

    monkeypatch.setattr(Extractor, "run", run)
    assert predict(*options, "--output", output).error
    with output.open("ab") as file:
        file.write(b'{"half a li')
    for _ in range(2):
        assert predict(*options, "--output", output).error is None
        assert (output.read_bytes(), len(read)) == (whole, 72 + 10)
    output.write_bytes(whole[:2000])
    predict(*options, "--output", output)
    assert output.read_bytes() == whole


def test_an_output_from_anything_else_is_never_touched(predict, tmp_path):
    posts, output = write_rows(tmp_path / "posts", sample_rows("dev")), tmp_path / "out"
    assert "is not from a run" in predict("--input", posts, "--output", posts).error
    predict("--input", posts, "--output", output)
    before = output.read_bytes()
    assert (
        "another model or other options"
        in predict("--input", posts, "--output", output, "--min-score", 0.5).error
    )
    assert (
        "predictions of other posts"
        in predict("--input", SAMPLE / "test.jsonl", "--output", output).error
    )
    assert (output.read_bytes(), len(read_posts(posts))) == (before, 54)


POST = Post(
    "@a 😀=1+1",
    "-7",
    "p.jpg",
    (Entity(0, 2, "PER", 0.9), Entity(4, 8, "+X", 0.8)),
    (Relation(1, 0, "r", 0.7),),
)


def rendered(name, *outcomes):
    form = make_format(name, outcomes[0].post)
    return form.opening + "".join(map(form.render, outcomes)) + form.closing


def test_csv_carries_the_inputs_own_columns():
    post = replace(POST, extra={"date": "today", "label": ["a"], "=sum": 1})
    row = next(csv.DictReader(io.StringIO(rendered("csv", Outcome(1, post)))))
    shown = [row[key] for key in ("image", "date", "label", "input_label", "'=sum")]
    assert shown == ["p.jpg", "today", "PER", '["a"]', "1"]


def test_csv_holds_no_formula():
    rows = list(
        csv.DictReader(io.StringIO(rendered("csv", Outcome(1, POST), Outcome(2, None, "=bad"))[1:]))
    )
    assert [(row["kind"], row["text"], row["tail_text"], row["error"]) for row in rows] == [
        ("entity", "'@a", "", ""),
        ("entity", "'=1+1", "", ""),
        ("relation", "'=1+1", "'@a", ""),
        ("error", "", "", "'=bad"),
    ]
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())


def test_accepted_pre_annotations_read_back_as_a_corpus(tmp_path):
    tasks = json.loads(rendered("label-studio", Outcome(1, POST), Outcome(2, POST)))
    (tmp_path / "export").write_text(
        json.dumps([task | {"annotations": task["predictions"]} for task in tasks])
    )
    unscored = Post(
        POST.text, "-7", "p.jpg", (Entity(0, 2, "PER"), Entity(4, 8, "+X")), (Relation(1, 0, "r"),)
    )
    assert read_posts(tmp_path / "export") == [unscored] * 2


def test_the_food_safety_recipe_counts_by_date_and_entity(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained("vdain") / "artifacts/model", "artifacts/model")
    shutil.copytree(SAMPLE / "pictures", "photos")
    rows = [
        (f"2027-01-0{1 + n % 2} 09:00", row["text"], row.get("image"))
        for n, row in enumerate(sample_rows("train")[:30])
    ]
    with (tmp_path / "export.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([("date", "message", "photo"), *rows])
    assert (
        sidelight(*shlex.split(code_in("food-safety.md", "sh").replace("\\\n", ""))[1:]).error
        is None
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code_in("food-safety.md", "python"), "found.jsonl"]
    )
    expected = Counter(
        (post.extra["date"][:10], *name)
        for post in read_posts(tmp_path / "found.jsonl")
        for name in {(e.label, e.text.casefold()) for e in post.entities}
    )
    assert len({day for day, *_ in expected}) == 2
    assert {
        (r["date"], r["label"], r["entity"]): r["posts"]
        for r in map(json.loads, printed.splitlines())
    } == expected
