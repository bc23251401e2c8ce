"""Every stage on a real disk that fills up: a small tmpfs, in a namespace of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sidelight.stages.pipeline import STAGES
from tests.projects import make_project, sidelight
from tests.tiny import ROOT

pytestmark = pytest.mark.slow
UNSHARE = ["unshare", "--map-root-user", "--mount"]
OUTPUTS = [
    "artifacts/features/*/[!.]*",
    "artifacts/words/[!.]*",
    "artifacts/bank.*",
    "artifacts/model/*",
    "metrics.json",
]


def contents(project):
    return {
        file.relative_to(project): file.read_bytes()
        for pattern in OUTPUTS
        for file in project.glob(pattern)
    }


def fill_and_run(disk, tiny, unbroken):
    """Give each stage more and more room, until it ends well."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], check=True)
    os.environ["SIDELIGHT_CACHE"] = str(disk / "cache")
    os.chdir(make_project(disk / "project", tiny, "both"))
    wanted, stopped = contents(unbroken), set()
    for stage in STAGES:
        for room in (4096 * 3**n for n in range(9)):
            (disk / "ballast").unlink(missing_ok=True)
            (disk / "ballast").write_bytes(bytes(max(0, shutil.disk_usage(disk).free - room)))
            error = sidelight("stage", stage).error
            assert all(item == wanted[name] for name, item in contents(Path()).items()), stage
            if error is None:
                break
            assert "full" in error or "No space" in error, error
            stopped.add(stage)
    assert contents(Path()) == wanted
    assert stopped >= {"sources", "grids", "vit", "words", "bank", "train", "evaluate"}, stopped


def test_a_full_disk_gives_a_message_and_no_half_written_file(trained, tiny, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs Linux's namespaces")
    command = [*UNSHARE, sys.executable, "-m", "tests.stages.test_full_disk"]
    arguments = [tmp_path, json.dumps(tiny), trained("both")]
    done = subprocess.run([*command, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


if __name__ == "__main__":
    fill_and_run(Path(sys.argv[1]), json.loads(sys.argv[2]), Path(sys.argv[3]))
