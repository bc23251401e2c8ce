"""One run, from its command to its row. A run that was stopped carries on."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from sidelight.stages import layout
from sidelight.stages.yaml_files import read_yaml

from .buried import write_buried
from .noise import write_noise
from .plan import Run
from .table import FOLDER, Row, f1_columns, record


def finish(run: Run, data: Path, work: Path, *, dev_only: bool = False) -> None:
    project, pinned = work / run.name, work / f"{run.name}.commit"
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "data").is_symlink():
        (work / "data").symlink_to(data.resolve(strict=True))
    if run.visual_input == "noise" and not (work / "noise/captions.txt").exists():
        write_noise(work / run.captions, work / "noise")
    if run.corpus == "buried" and not project.exists():
        write_buried(work / "buried")
    if not project.exists():
        pinned.write_bytes(subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=FOLDER))
    commit = pinned.read_text("utf-8").strip()
    site = _installed(commit, work)
    environment = os.environ | {"PYTHONPATH": str(site)}
    if not project.exists():
        subprocess.run(run.init, cwd=work, env=environment, check=True)
    stage = "train" if dev_only else "evaluate"
    subprocess.run(["dvc", "repro", stage], cwd=project, env=environment, check=True)
    if dev_only:
        return
    metrics = json.loads((project / layout.METRICS).read_text("utf-8"))
    metrics |= _analysis(project, site)
    row = Row(
        corpus=run.corpus,
        preset=run.preset,
        encoder=read_yaml(project / layout.PARAMS)["model"]["encoder"],
        visual_input=run.visual_input,
        seed=str(run.seed),
        **f1_columns(metrics),
        commit=commit[:7],
        command=run.command,
    )
    record(row, metrics)


def _analysis(project: Path, site: Path) -> dict[str, Any]:
    path = os.pathsep.join(map(str, (site, FOLDER.parent)))
    command = [sys.executable, "-P", "-m", "results.analysis", project]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}))


def _installed(commit: str, work: Path) -> Path:
    """Sidelight as it is in that commit, so that no edit can reach a run that is under way."""
    site = (work / "code" / commit).resolve()
    if not site.exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site]
        subprocess.run([*install, f"git+{FOLDER.parent.as_uri()}@{commit}"], check=True)
    return site
