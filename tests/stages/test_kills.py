"""`kill -9` at random moments of `dvc repro`. `make kills` runs fifty."""

import os
import random
import shutil
import signal
import subprocess
import threading
import warnings

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("dvc")]
KILLS = 2


def test_a_killed_run_ends_as_the_unbroken_one(shell, fresh, finished, tmp_path, killed_run):
    project, draw = shutil.copytree(fresh, tmp_path / "project"), random.Random(killed_run)
    shell.variables = {
        "SIDELIGHT_CACHE": str(tmp_path / "cache"),
        "SIDELIGHT_CHECKPOINT_SECONDS": "0",
    }
    stages = list(finished.seconds)
    targets = sorted(draw.sample(stages, KILLS), key=stages.index)
    for target in targets:
        options = {"start_new_session": True, "stderr": subprocess.STDOUT}
        with shell.start(project, "dvc", "repro", **options) as process:
            started = (line.split("'")[1] for line in process.stdout if "Running stage" in line)
            stage = next(item for item in started if stages.index(item) >= stages.index(target))
            # At the latest when the next stage starts, or the last one prints its scores.
            ends = (item.startswith(("Running stage", "test relations")) for item in process.stdout)
            ending = threading.Thread(target=any, args=[ends])
            ending.start()
            # Mostly late, since a stage on tiny models spends its first seconds importing.
            ending.join(finished.seconds[stage] * draw.random() ** 0.25)
            os.killpg(process.pid, signal.SIGKILL)
            ending.join()
        assert process.returncode == -signal.SIGKILL
        # DVC does not write its own two files atomically. This is the remedy in docs/pipeline.md.
        for item in (project / "dvc.lock", project / ".dvc/tmp/rwlock"):
            if item.exists() and not item.read_bytes():
                warnings.warn(f"The kill emptied {item.name}", stacklevel=1)
                item.unlink()
    shell(project, "dvc", "repro")
    for name in ("metrics.json", "dvc.lock"):  # The lock has the hash of every artifact.
        assert (project / name).read_text("utf-8") == (finished.folder / name).read_text("utf-8")
    assert not list(project.glob("artifacts/**/*.partial"))


def test_without_its_lock_dvc_restores_every_slow_stage(shell, project):
    before = (project / "dvc.lock").read_bytes()
    (project / "dvc.lock").unlink()
    shell.variables = {"SIDELIGHT_CACHE": str(project / "empty cache")}
    assert "Running stage 'train'" not in shell(project, "dvc", "repro")
    assert not (project / "empty cache/features").exists()
    assert (project / "dvc.lock").read_bytes() == before
