"""Extraction on a real Ray with two local workers."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from tests.projects import make_project, run_stages, sidelight


@pytest.fixture
def project(trained, tiny, tmp_path, monkeypatch):
    trained("both")
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    return run_stages(make_project(tmp_path / "p", tiny), "sources", "prepare", "regions")


def test_a_killed_worker_loses_nothing_and_the_file_is_the_same(trained, project, tmp_path):
    command = [sys.executable, "-c", "from sidelight.app.cli import main; main()", "stage", "vit"]
    stage = subprocess.Popen(command, cwd=project, env=os.environ | {"SIDELIGHT_RAY": "2"})
    while not (done := list(tmp_path.glob("cache/features/vit-*/*/*.npz"))):
        assert stage.poll() is None
        time.sleep(0.01)
    ray = psutil.Process(stage.pid).children(recursive=True)
    workers = [own for own in ray if "_Worker" in " ".join(own.cmdline())]
    workers[0].kill()
    assert len(workers) == 2 and len(done) < 60
    assert not any("dashboard.py" in " ".join(own.cmdline()) for own in ray if own not in workers)
    assert stage.wait() == 0
    assert (project / "artifacts/vit.h5").read_bytes() == (
        trained("both") / "artifacts/vit.h5"
    ).read_bytes()


def test_without_ray_the_stage_names_the_extra(project, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_RAY", "2")
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.chdir(project)
    assert "extra `ray`" in sidelight("stage", "grids").error
