"""A user's path with the real DVC, from a wheel that is installed outside the checkout."""

import csv
import json
import re
import shutil
import sys

import pytest
from PIL import Image

from tests.projects import set_params, sidelight
from tests.tiny import code_in

pytestmark = pytest.mark.xdist_group("dvc")
PICTURE_STAGES = {"thumbnails", "captions", "regions", "region_captions", "grids", "vit"}


@pytest.fixture
def repro(shell, project):
    def stages_that_run(*targets):
        output = shell(project, "dvc", "repro", "--no-run-cache", *targets)
        return set(re.findall(r"Running stage '(\w+)'", output)) - {"sources"}

    return stages_that_run


@pytest.fixture
def stale(shell, project, repro):
    """The stages that DVC would run next, once the posts are prepared."""

    def stages():
        repro("prepare")
        return set(json.loads(shell(project, "dvc", "status", "--json"))) - {"sources"}

    return stages


def test_a_second_run_does_nothing_and_the_model_predicts(shell, project, repro):
    assert repro() == set()
    answer = shell(
        project,
        "sidelight",
        "predict",
        "artifacts/model",
        "--text",
        "Hi Jaguar",
        "--image",
        "sample/pictures/01.jpg",
    )
    assert json.loads(answer)["text"] == "Hi Jaguar"
    assert "test.entities.f1" in shell(project, "dvc", "metrics", "show")
    assert "dev/entities_f1" in shell(project, "dvc", "plots", "show", "--json")
    assert shell(project, "dvc", "config", "core.analytics").strip() == "false"


def test_top_k_leaves_captions_and_grids_alone(project, repro):
    set_params(project, regions__top_k=2)
    assert repro("caption_vectors", "vit", "grids") == {
        "regions",
        "region_captions",
        "vit",
        "caption_vectors",
    }


def test_a_mended_label_reruns_no_picture_stage_and_an_edited_picture_does(project, stale):
    posts = project / "sample/train.jsonl"
    posts.write_text(posts.read_text("utf-8").replace('"ORG"', '"LOC"', 1), "utf-8")
    assert stale() == {"words", "bank", "train", "evaluate"}
    Image.new("RGB", (9, 9)).save(project / "sample/pictures/01.jpg")
    assert stale() >= PICTURE_STAGES


@pytest.mark.slow
def test_the_fusion_in_the_docs_trains_reruns_when_edited_and_loads_with_consent(
    shell, project, repro, stale
):
    (project / "my_fusion.py").write_text(code_in("fusion.md", "python"))
    set_params(
        project, model__fusion="my_fusion:RegionAttention", model__fusion_options={"hidden": 32}
    )
    unused = {"grids", "words", "bank"}
    assert repro() == unused | {"train", "evaluate"}
    script = """
import pytest, sidelight
with pytest.raises(sidelight.SidelightError, match="my_fusion:RegionAttention.*trust_code=True"):
    sidelight.load("artifacts/model")
assert "my_fusion" not in __import__("sys").modules
model = sidelight.load("artifacts/model", trust_code=True)
print(model.extract("Hi", "sample/pictures/01.jpg").text)
"""
    assert shell(project, sys.executable, "-P", "-c", script) == "Hi\n"
    assert stale() == set()
    (project / "my_fusion.py").write_text(
        code_in("fusion.md", "python").replace("gate * seen", "seen")
    )
    assert stale() == {"train", "evaluate"}


@pytest.mark.slow
def test_compare_shares_features_resumes_keeps_no_weights_and_informs_the_verdict(
    shell, project, repro
):
    shutil.rmtree(project / "sample/pictures")  # So the features must be the project's.
    (project / "artifacts/read_here.json").unlink()
    shell.variables = {"SIDELIGHT_CACHE": str(project.parent / "empty cache")}

    def state():
        files = (file for file in project.glob(".dvc/cache/files/*/*/*"))
        weights = sum(b"encoder.transformer." in file.read_bytes() for file in files)
        return weights, [(project / name).read_bytes() for name in ("params.yaml", "metrics.json")]

    before = state()
    command = ["sidelight", "compare", "text", "both", "model.vdain.layers=[1,2]", "--seeds=4"]
    table = shell(project, *command)
    assert re.search(
        r"\n\| both model.vdain.layers=\\\[1,2\] \| entities .* to .*\) \| 0\.\d", table
    )
    assert state() == before
    experiments = shell(project, "git", "for-each-ref", "refs/exps")
    _, text, *_ = csv.reader(shell(project, *command, "--format=csv").splitlines())
    assert shell(project, "git", "for-each-ref", "refs/exps") == experiments
    assert repro() == {"evaluate"}
    scores = json.loads((project / "metrics.json").read_bytes())["test"]["entities"]
    assert round(100 * scores["f1_text_only"], 2) == float(text[9])
    # An ensemble of one run, three times over, must score as that run did.
    code = (
        "from sidelight.app.project.comparing import named_rows, run_rows\n"
        "runs = run_rows(named_rows(['text']), [4] * 3, keep_weights=False, ensembles=True)\n"
        "one, voted = (some[0] for some in runs.values())\n"
        "print(one.counts == voted.counts, *voted.counts)"
    )
    assert shell(project, "python", "-c", code).split() == ["True", "entities", "relations"]


@pytest.mark.slow
def test_an_upgrade_reruns_the_stages_whose_results_it_changes(shell, stale, tmp_path):
    shell.site = shutil.copytree(shell.site, tmp_path / "upgraded")

    def edit(file, old, new):
        path = shell.site / "sidelight" / file
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")

    edit("training/loop.py", "0.7, 1.3", "0.6, 1.4")
    edit("app/api.py", "256, 8", "128, 8")
    assert stale() == {"train"}
    edit("features/extractors/thumbnails.py", "version = 1", "version = 2")
    edit("features/resnet.py", "RandomState(0)", "RandomState(1)")
    assert stale() == {"train", "thumbnails", "grids"}
    edit("features/shards.py", "_REACH = 16", "_REACH = 8")
    assert stale() >= PICTURE_STAGES


@pytest.mark.slow
def test_retraining_spares_the_users_files_and_a_copy_never_reaches_the_cache(
    shell, project, repro
):
    notes = [
        project / name / "notes.md"
        for name in (
            "report",
            "artifacts/model",
            "artifacts/posts",
            "artifacts/predictions",
            "artifacts/curves",
        )
    ]
    for file in notes:
        file.write_text("mine")
    set_params(project, train__epochs=1)
    assert repro() == {"train", "evaluate"}
    assert [file.read_text() for file in notes] == ["mine"] * 5
    weights = project / "artifacts/model/model.safetensors"
    trained = weights.read_bytes()
    weights.write_bytes(b"copied over")
    shell(project, "dvc", "checkout", "--force")
    assert weights.read_bytes() == trained


def test_metrics_refuses_scores_that_are_out_of_date(project, monkeypatch):
    monkeypatch.chdir(project)
    assert "test entities" in sidelight("metrics").out
    set_params(project, train__warmup=0.5)
    assert "out of date: train in params.yaml has changed" in sidelight("metrics").error
    set_params(project, train__warmup=0.1)
    posts = project / "sample/test.jsonl"
    posts.write_text(posts.read_text("utf-8").replace('"ORG"', '"LOC"', 1), "utf-8")
    assert "that `prepare` reads has changed" in sidelight("metrics").error
