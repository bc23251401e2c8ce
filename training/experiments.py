"""Runs as DVC experiments, each in a temporary workspace that shares the project's features."""

import json
import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..corpus.errors import SidelightError


def dvc(*arguments: str, variables: Mapping[str, str] | None = None) -> None:
    # Stages call `sidelight`, which must be this one even where its environment is not activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    environment = {**os.environ, **(variables or {}), "PATH": path}
    if subprocess.run(command, stdout=sys.stderr, env=environment).returncode:
        raise SidelightError(
            f"`dvc {' '.join(arguments[:2])}` failed: see above. Run the same command again to go "
            "on; finished runs are kept."
        )


def find_experiment(name: str) -> str | None:
    """Its commit. Under any baseline, so that committing between two attempts loses nothing."""
    command = ["git", "for-each-ref", "--format=%(objectname)", f"refs/exps/*/*/{name}"]
    return next(iter(subprocess.check_output(command, encoding="utf-8").split()), None)


def run_experiment(
    name: str, changes: Mapping[str, Any], variables: Mapping[str, str], unkept: Path | None
) -> str:
    """Gives its commit. The output `unkept` leaves DVC's cache, unless it was there before."""
    start = time.time()
    settings = [f"--set-param={key}={_override(value)}" for key, value in changes.items()]
    dvc("exp", "run", "--temp", "--name", name, *settings, variables=variables)
    if not (commit := find_experiment(name)):
        raise SidelightError(f"DVC kept no experiment {name}. `dvc exp show` may say why.")
    if unkept and (file := cached_outputs(commit)[unkept]).stat().st_mtime >= start:
        file.chmod(0o600)
        file.unlink()
    return commit


def read_committed(commit: str, path: Path) -> str:
    shown = subprocess.run(["git", "show", f"{commit}:./{path.as_posix()}"], capture_output=True)
    if shown.returncode:
        raise SidelightError(f"DVC kept no {path} of an experiment. Is it in .gitignore?")
    return shown.stdout.decode()


def cached_outputs(commit: str) -> dict[Path, Path]:
    """Where DVC's cache has each output of that experiment, if it still does."""
    from dvc.repo import Repo
    from ruamel.yaml import YAML

    stages = YAML(typ="safe").load(read_committed(commit, Path("dvc.lock")))["stages"]
    outs = {out["path"]: out["md5"] for stage in stages.values() for out in stage.get("outs", [])}
    with Repo() as repo:
        return {Path(path): Path(repo.cache.local.oid_to_path(md5)) for path, md5 in outs.items()}


def _override(value: Any) -> str:
    """As Hydra reads it."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_override(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
