"""`sidelight metrics`: a project's scores, if they are current."""

import json
import subprocess
import sys

from ...corpus.errors import SidelightError
from ...evaluation.verdict import metrics_summary
from ...stages import layout
from ...stages.params import load_params
from ...stages.sources import hash_user_files
from ...stages.stamps import stamps
from ...stages.user_files import ReadHere, corpus_paths


def run() -> None:
    """Print this project's scores, and where its outputs are."""
    if not layout.METRICS.is_file():
        raise SidelightError(f"There is no {layout.METRICS} here. Run `dvc repro` in a project.")
    if changed := _changes():
        raise SidelightError(
            f"The scores in {layout.METRICS} are out of date: {changed}. Run `dvc repro`. "
            "`dvc metrics show` prints the old ones."
        )
    outputs = {
        "scores": layout.METRICS,
        "report": layout.REPORT,
        "model": layout.MODEL,
        "predictions": layout.PREDICTIONS,
    }
    metrics = json.loads(layout.METRICS.read_text(encoding="utf-8"))
    table = metrics_summary(metrics, load_params(layout.PARAMS).preset)
    print(table, "", *(f"{name:12} {path}" for name, path in outputs.items()), sep="\n")


def _changes() -> str | None:
    """DVC knows of parameters and artifacts. It sees the user's files only through `sources`."""
    params = load_params(layout.PARAMS)
    if layout.SOURCE_MANIFEST.exists():  # A fresh clone has no artifacts yet.
        manifest = hash_user_files(params, corpus_paths(params.corpus), ReadHere.load())
        for path, text in stamps(manifest, params).items():
            if not path.exists() or path.read_text(encoding="utf-8") != text:
                return f"a file or the code that `{path.stem}` reads has changed"
    command = [sys.executable, "-P", "-m", "dvc", "status", "--json", "--with-deps", "evaluate"]
    status = subprocess.run(command, capture_output=True, encoding="utf-8")
    if status.returncode:
        return f"DVC cannot confirm them ({status.stderr.strip():.300})"
    for stage, findings in json.loads(status.stdout).items():
        for finding in findings if stage != "sources" else ():
            kinds = finding.values() if isinstance(finding, dict) else [{}]
            for path, state in (item for paths in kinds for item in paths.items()):
                if isinstance(state, dict):
                    return f"{', '.join(state)} in {path} has changed"
                if state in ("modified", "new"):
                    return f"{path}, of the stage `{stage}`, has changed"
    return None
