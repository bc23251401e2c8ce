"""`kill -9` at random moments of `dvc repro`. `make kills` runs fifty."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

pytestmark = pytest.mark.xdist_group("dvc")
KILLS = 5


def test_a_killed_run_ends_as_the_unbroken_one(shell, fresh, finished, tmp_path, killed_run):
    project, draw = shutil.copytree(fresh, tmp_path / "project"), random.Random(killed_run)
    shell.variables = {
        "SIDELIGHT_CACHE": str(tmp_path / "cache"),
        "SIDELIGHT_CHECKPOINT_SECONDS": "0",
    }
    stages, kills = list(finished.seconds), 0
    # In order, and never the last stage twice, so that there is always work left to kill.
    targets = sorted(draw.sample([*stages, "train", "train"], KILLS), key=stages.index)
    for target in targets:
        options = {"start_new_session": True, "stderr": subprocess.STDOUT}
        with shell.start(project, "dvc", "repro", **options) as process:
            for line in process.stdout:
                stage = line.split("'")[1] if line.startswith("Running stage") else None
                if stage and stages.index(stage) >= stages.index(target):
                    # Mostly late, since a stage on tiny models spends its first seconds importing.
                    time.sleep(finished.seconds[stage] * draw.random() ** 0.25)
                    os.killpg(process.pid, signal.SIGKILL)
                    break
        assert process.returncode in (0, -signal.SIGKILL)
        kills += process.returncode != 0
    print(f"{kills} kills, aimed at {targets}")
    assert kills >= KILLS - 1
    shell(project, "dvc", "repro")
    for name in ("metrics.json", "dvc.lock"):  # The lock has the hash of every artifact.
        assert (project / name).read_text("utf-8") == (finished.folder / name).read_text("utf-8")
    assert not list(project.glob("artifacts/**/*.partial"))
