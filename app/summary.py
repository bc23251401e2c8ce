"""A project's scores, and where its outputs are."""

import json

from ..corpus.errors import SidelightError
from ..evaluation.tables import metrics_table
from ..stages import layout


def summary() -> str:
    if not layout.METRICS.is_file():
        raise SidelightError(f"There is no {layout.METRICS} here. Run `dvc repro` in a project.")
    outputs = {
        "scores": layout.METRICS,
        "report": layout.REPORT,
        "model": layout.MODEL,
        "predictions": layout.PREDICTIONS,
    }
    table = metrics_table(json.loads(layout.METRICS.read_text(encoding="utf-8")))
    return "\n".join([table, "", *(f"{name:12} {path}" for name, path in outputs.items())])
