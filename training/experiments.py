"""Runs as DVC experiments, each in a temporary workspace that shares the project's features."""

import json
import logging
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from typing import Any

from ..corpus.errors import SidelightError
from ..evaluation.tables import format_table, over_seeds

log = logging.getLogger(__name__)

Metrics = dict[str, Any]


def dvc(*arguments: str) -> None:
    # Stages call `sidelight`, which must be this one even where its environment is not activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    if subprocess.run(command, stdout=sys.stderr, env=os.environ | {"PATH": path}).returncode:
        raise SidelightError(
            f"`dvc {' '.join(arguments[:2])}` failed: see above. Run the same command again to go "
            "on; finished runs are kept."
        )


def run_experiment(title: str, changes: Mapping[str, Any]) -> Metrics:
    """The metrics of the experiment with this title, which is run unless it has finished before."""
    name = re.sub(r"\W+", "-", title.lower()).strip("-")
    if (metrics := _finished(name)) is not None:
        log.info("%s: finished before", name)
        return metrics
    log.info("%s: running", name)
    settings = [f"--set-param={key}={_override(value)}" for key, value in changes.items()]
    dvc("exp", "run", "--temp", "--name", name, *settings)
    if (metrics := _finished(name)) is None:
        raise SidelightError(f"DVC kept no metrics for {name}. Is metrics.json in .gitignore?")
    return metrics


def _override(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _finished(name: str) -> Metrics | None:
    """Under any commit, so that committing between two attempts loses nothing."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8").stdout

    for reference in git("for-each-ref", "--format=%(refname)", f"refs/exps/*/*/{name}").split():
        if text := git("show", f"{reference}:./metrics.json"):
            return json.loads(text)
    return None


def ablation_table(results: Mapping[str, Sequence[Metrics]]) -> str:
    """Test scores per row: the mean over seeds and, with several, their standard deviation."""
    columns = {"P": "precision", "R": "recall", "F1": "f1", "F1 shuffled": "f1_shuffled"}
    published = {"accuracy": "accuracy", "F1 direction given": "f1_direction_given"}
    first = next(iter(results.values()))
    blocks = []
    for task in first[0]["test"]:
        shown = columns | (published if task == "relations" else {})
        rows = [[f"test {task}, {len(first)} seed{'s' * (len(first) > 1)}", *shown]]
        for title, runs in results.items():
            figures = ([100 * run["test"][task][key] for run in runs] for key in shown.values())
            rows.append([title, *(over_seeds(column, 1) for column in figures)])
        blocks.append(format_table(rows))
    return "\n\n".join(blocks)
