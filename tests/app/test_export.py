import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from fastapi.testclient import TestClient

from sidelight import SidelightError, load
from sidelight.app.server.routes import create_app
from sidelight.corpus.post import Post
from sidelight.inference.model import Model
from tests.networks import CPU
from tests.projects import sidelight
from tests.tiny import ROOT, SAMPLE, sample_rows, write_rows, write_tagger

pytestmark = pytest.mark.xdist_group("export")


@pytest.fixture(
    scope="module",
    params=["vdain", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("text", "markers"))],
)
def models(request, trained, tmp_path_factory):
    source, folder = (
        trained(request.param) / "artifacts/model",
        tmp_path_factory.mktemp("export") / "m",
    )
    assert sidelight("export", source, folder).error is None
    return source, folder


def answers(folder, posts):
    return list(load(folder, device="cpu").extract_all(posts, images=SAMPLE / "pictures"))


def test_it_answers_as_its_source_does_alone_and_in_a_batch(models):
    posts = [
        *sample_rows("test")[:40],
        {"text": "Hi"},
        {"text": ""},
        {"text": "Jaguar wins. " * 30},
    ]
    plain, fast = (answers(folder, posts) for folder in models)
    pairs = [
        (a, b)
        for x, y in zip(plain, fast, strict=True)
        for a in x.entities
        for b in y.entities
        if a.span == b.span
    ]
    assert len(pairs) >= 0.95 * sum(len(post.entities) for post in plain) > 20
    assert 0 < max(abs(a.score - b.score) for a, b in pairs) < 0.05
    (alone,) = answers(models[1], posts[:1])
    assert [e.score for e in alone.entities] == pytest.approx(
        [e.score for e in fast[0].entities], abs=2e-3
    )


def test_predict_and_serve_take_it_and_it_holds_no_path(models):
    text = sample_rows("test")[0]["text"]
    printed = json.loads(sidelight("predict", models[1], "--text", text).out)
    client = TestClient(create_app(load(models[1])), base_url="http://localhost")
    assert client.post("/extract", json={"text": text}).json()["entities"] == printed["entities"]
    assert Model.load(models[1], torch.device("meta")).device == CPU
    assert not any(str(ROOT).encode() in file.read_bytes() for file in models[1].iterdir())


def test_mistakes_are_refused(models, tmp_path):
    assert "exists already" in sidelight("export", models[0], models[0]).error
    assert "exported model already" in sidelight("export", models[1], tmp_path / "again").error
    (shutil.copytree(models[1], tmp_path / "cut") / "layers.onnx").write_bytes(b"cut")
    with pytest.raises(SidelightError, match="is not a whole model"):
        load(tmp_path / "cut")


@pytest.fixture
def unlabelled(tmp_path):
    """Every split's posts."""
    rows = [row for split in ("train", "dev", "test") for row in sample_rows(split)]
    return write_rows(
        tmp_path / "posts", [{"text": r["text"], "image": r.get("image")} for r in rows]
    )


def test_distill_leaves_out_dev_and_test_and_prints_the_exports_own_f1(
    trained, unlabelled, tmp_path, caplog
):
    project, pictures = trained("fast"), ["--images", SAMPLE / "pictures"]
    command = ["export", project / "artifacts/model", tmp_path / "m", "--distill", unlabelled]
    assert ".jpg" in sidelight(*command).error
    assert not (tmp_path / "m").exists()
    with caplog.at_level("INFO"):
        ran = sidelight(*command, *pictures, "--epochs", 1)
    assert "Learning from 234 of 360 posts" in caplog.text
    found = answers(
        tmp_path / "m", [{k: r.get(k) for k in ("text", "image")} for r in sample_rows("dev")]
    )
    ours, gold = (
        {(n, e.span, e.label) for n, post in enumerate(posts) for e in post.entities}
        for posts in (found, map(Post.from_dict, sample_rows("dev")))
    )
    f1 = 200 * len(ours & gold) / (len(ours) + len(gold))
    teachers = 100 * json.loads((project / "metrics.json").read_bytes())["dev"]["entities"]["f1"]
    assert f1 > 0
    assert ran.out.splitlines()[0] == (
        f"entities: with 1 of 2 layers, F1 is {f1:.1f} on dev, where the model has {teachers:.1f}."
    )


def test_distill_with_no_labels_at_all(unlabelled, tmp_path):
    tagger = write_tagger(tmp_path / "tagger")
    command = ["export", tagger, tmp_path / "m", "--distill", unlabelled, "--epochs", 1]
    assert "has no labels" in sidelight(*command, "--dev", unlabelled).error
    assert "need --distill" in sidelight(*command[:3], "--layers", 1).error
    assert "against the model's own answers, on 37 held-out posts" in sidelight(*command).out
    assert load(tmp_path / "m").entity_labels == ("MISC", "PER")


def test_it_answers_without_transformers_and_with_no_telemetry(tmp_path):
    code = (
        "import os, sys; from sidelight.app.cli import main\n"
        "try: main()\n"
        "finally: print('transformers' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert sidelight("export", write_tagger(tmp_path / "tagger"), tmp_path / "m").error is None
    command = [sys.executable, "-P", "-c", code, "predict", tmp_path / "m", "--text", "Hi Ann"]
    unset = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.check_output(command, env=unset, text=True).splitlines()[1] == "False 1"


def test_each_files_pictures_are_sought_from_its_own_folder(trained, unlabelled, tmp_path):
    (tmp_path / "other").mkdir()
    shutil.copy(SAMPLE / "pictures/01.jpg", tmp_path)
    row = sample_rows("dev")[0] | {"image": "01.jpg"}
    options = ["--distill", unlabelled, "--dev", write_rows(tmp_path / "other/dev", [row])]
    ran = sidelight("export", trained("fast") / "artifacts/model", tmp_path / "m", *options)
    assert "other/01.jpg" in ran.error
