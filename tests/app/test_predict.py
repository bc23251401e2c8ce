import csv
import errno
import io
import json
import os
import shutil
from dataclasses import replace

import pytest

from sidelight import Entity, Extractor, Post, Relation
from sidelight.app.output.formats import Outcome, make_format
from sidelight.corpus.readers import read_posts
from tests.projects import sidelight
from tests.tiny import CASES, SAMPLE, sample_rows, write_rows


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
    monkeypatch.setattr("sidelight.app.api._POSTS_AT_ONCE", 10)
    options, output = ["--input", SAMPLE / "test.jsonl", "--format", form], tmp_path / "out"
    whole, original, read = predict(*options).out.encode(), Extractor.run, []

    def run(self, requests):
        read.extend(requests)
        if len(read) == 30:
            raise KeyboardInterrupt
        return original(self, requests)

    monkeypatch.setattr(Extractor, "run", run)
    assert predict(*options, "--output", output).error
    for _ in range(2):
        assert predict(*options, "--output", output).error is None
        assert (output.read_bytes(), len(read)) == (whole, 72 + 10)


def test_a_write_that_was_cut_short_is_made_again(predict, tmp_path, monkeypatch):
    options, output = ["--input", SAMPLE / "test.jsonl"], tmp_path / "out"

    def fail(descriptor):
        os.ftruncate(descriptor, 2000)
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        assert "No space" in predict(*options, "--output", output).error
    assert predict(*options, "--output", output).error is None
    assert output.read_text("utf-8") == predict(*options).out


EDITS = {
    "saved shorter": lambda data: data.replace(b'": ', b'":').replace(b'"', b"", 9),
    "last rows cut": lambda data: data[: data.rindex(b"\n", 0, -200) + 1],
    "one word changed": lambda data: data.replace(b"0.", b"9.", 1),
    "lengthened": lambda data: data.replace(b"\n", b" \n"),
    "a row added": lambda data: data + b"my note\n",
}


@pytest.mark.parametrize("form", ["jsonl", "csv", "label-studio"])
def test_an_output_that_was_edited_is_never_touched(predict, form, tmp_path):
    output = tmp_path / "out"
    options = ["--input", SAMPLE / "test.jsonl", "--format", form, "--output", output]
    predict(*options)
    whole = output.read_bytes()
    for name, edit in EDITS.items():
        output.write_bytes(edit(whole))
        assert "was changed after Sidelight wrote it" in predict(*options).error, name
        assert output.read_bytes() == edit(whole)


def test_a_rerun_answers_again_where_a_picture_has_changed_or_arrived(predict, tmp_path):
    pictures, rows = shutil.copytree(SAMPLE / "pictures", tmp_path / "pictures"), sample_rows("dev")
    last = pictures / next(row["image"] for row in rows[::-1] if "image" in row)
    options = ["--input", SAMPLE / "dev.jsonl", "--images", pictures]
    last.unlink()
    assert predict(*options, "--output", tmp_path / "out", kind="deha").error
    versions = {(tmp_path / "out").read_text("utf-8")}
    for source in ("01.jpg", "02.jpg"):
        shutil.copyfile(pictures / source, last)
        assert predict(*options, "--output", tmp_path / "out", kind="deha").error is None
        versions.add((tmp_path / "out").read_text("utf-8"))
        assert (tmp_path / "out").read_text("utf-8") == predict(*options, kind="deha").out
    assert len(versions) == 3


def test_csv_has_every_posts_columns_and_keeps_numbers(predict, tmp_path):
    rows = [
        {"text": "Say hello to Jaguar"},
        {"text": "Say hello to Jaguar", "change": "-3.5", "zip": "01234"},
    ]
    posts, options = (
        write_rows(tmp_path / "posts", rows[:1]),
        ["--format", "csv", "--output", tmp_path / "out"],
    )
    predict("--input", posts, *options)
    assert predict("--input", write_rows(posts, rows), *options).error is None
    written = (tmp_path / "out").read_bytes().decode()
    assert written == predict("--input", "-", "--format", "csv", stdin=posts.read_bytes()).out
    last = written.splitlines()[-1]
    assert written.splitlines()[0].endswith('"change","zip"') and last.endswith(',-3.5,"01234"')


def test_an_inputs_own_entities_and_error_are_kept(predict):
    (row,) = map(json.loads, predict("--input", CASES / "twitter-api.jsonl").out.splitlines())
    assert row["original_entities"]["hashtags"][0]["tag"] == "LUFC" and isinstance(
        row["entities"], list
    )
    row = json.loads(predict("--input", "-", stdin=b'{"text": "a", "error": "theirs"}').out)
    assert (row["original_error"], "error" in row) == ("theirs", False)


def test_a_relation_model_does_not_answer_a_post_without_entities_in_silence(predict):
    assert (
        "finds relations only"
        in predict("--input", "-", kind="relations", stdin=b'{"text": "a"}').out
    )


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
    "-7-a",
    "p.jpg",
    (Entity(0, 2, "PER", 0.9), Entity(4, 8, "+X", 0.8)),
    (Relation(1, 0, "r", 0.7),),
)


def rendered(name, *outcomes):
    form = make_format(name, list(outcomes[0].post.extra))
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
        POST.text,
        "-7-a",
        "p.jpg",
        (Entity(0, 2, "PER"), Entity(4, 8, "+X")),
        (Relation(1, 0, "r"),),
    )
    assert read_posts(tmp_path / "export") == [unscored] * 2
