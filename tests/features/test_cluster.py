"""Extraction on a real Ray with two local workers."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from sidelight.features.store import Store
from tests.projects import make_project, run_stages, set_params, sidelight
from tests.tiny import COLOURS


@pytest.fixture
def project(trained, tiny, tmp_path, monkeypatch):
    trained("both")
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    return run_stages(make_project(tmp_path / "p", tiny), "sources", "prepare", "regions")


@pytest.mark.slow
def test_a_killed_worker_loses_nothing_and_the_file_is_the_same(trained, project, tmp_path):
    command = [sys.executable, "-c", "from sidelight.app.cli import main; main()", "stage", "vit"]
    stage = subprocess.Popen(command, cwd=project, env=os.environ | {"SIDELIGHT_RAY": "2"})
    while not (done := list(tmp_path.glob("cache/features/vit-*/*/*.npz"))):
        assert stage.poll() is None
        time.sleep(0.01)
    ray = psutil.Process(stage.pid).children(recursive=True)
    workers = [process for process in ray if "_Worker" in " ".join(process.cmdline())]
    workers[0].kill()
    assert len(workers) == 2 and len(done) < 60
    assert not any(
        "dashboard.py" in " ".join(process.cmdline()) for process in ray if process not in workers
    )
    assert stage.wait() == 0
    manifest = "artifacts/features/vit/manifest.json"
    assert (project / manifest).read_bytes() == (trained("both") / manifest).read_bytes()


def test_without_ray_the_stage_names_the_extra(project, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_RAY", "2")
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.chdir(project)
    assert "extra `ray`" in sidelight("stage", "grids").error


@pytest.mark.slow
def test_a_users_feature_runs_on_workers_that_lack_its_file(project, tmp_path):
    (project / "base.py").write_text(COLOURS)
    (project / "mine.py").write_text("import base\n\nclass Mine(base.Colours): ...\n")
    (project / "fusion.py").write_text("class Anything: ...")
    set_params(project, features__mine={"extractor": "mine:Mine"}, model__fusion="fusion:Anything")
    script = "from sidelight.stages.run import run_stage as run; run('sources'); run('mine')"
    manifests = []
    for name, ray in (("here", ""), ("on ray", "1")):
        variables = {"SIDELIGHT_RAY": ray, "SIDELIGHT_CACHE": str(tmp_path / name)}
        subprocess.run(
            [sys.executable, "-P", "-c", script],
            cwd=project,
            env=os.environ | variables,
            check=True,
        )
        manifests.append(
            Store((project / "artifacts/plugins").rename(project / name) / "mine").shards
        )
    assert manifests[0] == manifests[1] != {}
