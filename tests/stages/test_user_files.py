"""A project that moves, and files that are absent."""

import shutil
from pathlib import Path

import pytest

from sidelight.corpus.errors import SidelightError
from sidelight.corpus.plugins import plugin_files
from tests.projects import run_stages, set_params, sidelight
from tests.tiny import SAMPLE, sample_rows, write_rows


@pytest.fixture
def project(tmp_path, monkeypatch):
    """As the README lays it out: beside its data."""
    shutil.copytree(SAMPLE / "pictures", tmp_path / "work/pictures")
    monkeypatch.chdir(tmp_path / "work")
    write_rows(Path("posts.jsonl"), sample_rows("train"))
    assert (
        sidelight("init", "project", "--train", "posts.jsonl", "--images", "pictures").error is None
    )
    monkeypatch.chdir(tmp_path)
    return run_stages(tmp_path / "work/project", "sources", "prepare")


def mend(file):
    file.write_text(file.read_text("utf-8").replace('"ORG"', '"FIRM"'), "utf-8")


def as_a_teammates(project):
    (project / "artifacts/read_here.json").unlink()


def test_a_project_moves_with_its_data(project, tmp_path):
    moved = project.parent.rename(tmp_path / "moved")
    mend(moved / "posts.jsonl")
    run_stages(moved / "project", "sources", "prepare")
    assert "FIRM" in (moved / "project/artifacts/posts/train.jsonl").read_text("utf-8")


def test_a_file_that_was_here_may_not_go_missing(project):
    (project.parent / "posts.jsonl").unlink()
    with pytest.raises(
        SidelightError, match=r"corpus\.train is \.\./posts\.jsonl, which is no longer there"
    ):
        run_stages(project, "sources")
    as_a_teammates(project)
    run_stages(project, "sources")


def test_pictures_may_be_put_away_but_not_left_behind_in_a_move(project, tmp_path):
    shutil.rmtree(project.parent / "pictures")
    run_stages(project, "sources", "prepare")
    moved = project.parent.rename(tmp_path / "moved")
    with pytest.raises(
        SidelightError, match=r"corpus\.images is \.\./pictures, which is no longer"
    ):
        run_stages(moved / "project", "sources")


def test_a_mended_file_beside_an_absolute_path_that_is_gone_is_noticed(project, tmp_path):
    set_params(project, corpus__train=str(project.parent / "posts.jsonl"))
    as_a_teammates(run_stages(project, "sources"))
    moved = project.parent.rename(tmp_path / "moved")
    mend(moved / "posts.jsonl")
    with pytest.raises(SidelightError, match=r"is not there, but \.\./posts\.jsonl is"):
        run_stages(moved / "project", "sources")


def test_a_teammate_may_name_only_the_pictures_that_were_read(project):
    shutil.rmtree(project.parent / "pictures")
    as_a_teammates(project)
    rows = sample_rows("train")
    write_rows(project.parent / "posts.jsonl", [*rows, rows[0] | {"id": "new", "image": "01"}])
    run_stages(project, "sources", "prepare")
    assert "name:" not in (project / "artifacts/pictures.json").read_text("utf-8")
    write_rows(project.parent / "posts.jsonl", [*rows, rows[0] | {"id": "new", "image": "new.jpg"}])
    with pytest.raises(SidelightError, match=r"A post names new\.jpg, which was never read"):
        run_stages(project, "sources")


def test_an_experiments_copy_reads_the_projects_files(project, monkeypatch):
    copy = shutil.copytree(project, project.parent / "far/away")
    mend(project.parent / "posts.jsonl")
    monkeypatch.setenv("DVC_ROOT", str(project))
    run_stages(copy, "sources", "prepare")
    assert "FIRM" in (copy / "artifacts/posts/train.jsonl").read_text("utf-8")


def test_what_a_fusion_imports_is_watched_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "watched.py": "import torch\nfrom parts import gate",
        "parts/__init__.py": "",
        "parts/gate.py": "def f():\n    from .deep import X",
        "parts/deep.py": "X = 1",
    }
    (tmp_path / "parts").mkdir()
    for name, text in (files | {"other.py": "Y = 2"}).items():
        (tmp_path / name).write_text(text)
    assert set(plugin_files("watched:Fusion", "model.fusion")) == {
        tmp_path / name for name in files
    }
