"""The commands of docs/loop.md, on tiny models. The sample's labels stand in for the labeller."""

import json
import os
import shlex
from collections import Counter
from datetime import datetime
from pathlib import Path

import openpyxl

from sidelight import load
from sidelight.corpus.readers import read_posts
from tests.projects import run_stages, sidelight
from tests.tiny import SAMPLE, code_in, sample_rows, write_tagger

ROWS = [row | {"text": f"{row['text']} {n}"} for n, row in enumerate(sample_rows("train") * 2)]


def label(week, types):
    """As Label Studio exports it."""
    gold = {row["text"]: row["entities"] for row in ROWS}
    tasks = json.loads(Path(f"tasks{week}.json").read_bytes())
    for task in tasks:
        spans = [e for e in gold[task["data"]["text"]] if e["label"] in types]
        values = [e | {"labels": [e["label"].replace("ANIMAL", "FOOD")]} for e in spans]
        task["annotations"] = [{"result": [{"type": "labels", "value": v} for v in values]}]
    Path(f"week{week}.json").write_text(json.dumps(tasks))
    return {task["data"]["text"] for task in tasks}


def test_the_loop(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sidelight.app.cli.metrics._changes", lambda: None)  # DVC does not run.
    write_tagger(tmp_path / "dslim/bert-base-NER")
    (tmp_path / "photos").symlink_to(SAMPLE / "pictures")
    book = openpyxl.Workbook()
    book.active.append(["date", "text", "image"])
    for n, row in enumerate(ROWS):
        book.active.append([datetime(2024, 3, 1 + n % 3, 9), row["text"], row.get("image")])
    book.save("export.xlsx")
    settings = [f"--set={key}={value}" for key, value in tiny.items()]

    def run(block):
        printed = ""
        for line in code_in("loop.md", "sh", block).replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line)
            if program == "cd":
                os.chdir(*arguments)
            elif program == "dvc":
                run_stages(Path())
            else:
                ran = sidelight(*arguments, *settings * (arguments[0] == "init"))
                assert ran.error is None, line
                printed += ran.out
        return printed

    def assert_counted(found):
        expected = Counter(
            (post.extra["date"][:10], *name)
            for post in read_posts(Path(found))
            for name in {(e.label, e.text.casefold()) for e in post.entities}
        )
        _, *rows = openpyxl.load_workbook("counts.xlsx").active.values
        assert {(f"{r[0]:%F}", r[1], r[2].casefold()): r[3] for r in rows} == expected != {}

    run(0)
    assert_counted("found.jsonl")
    run(1)
    first = label(1, ["PER", "LOC", "ORG"])
    assert "95% interval" in run(2)
    run(3)
    second = label(2, ["PER", "LOC", "ORG", "ANIMAL"])
    assert (len(first), len(second), first & second) == (300, 100, set())
    run(4)
    assert_counted("found2.jsonl")
    assert load("model2/artifacts/model").entity_labels == ("MISC", "PER", "LOC", "ORG", "FOOD")
