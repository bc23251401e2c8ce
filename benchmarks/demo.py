"""`make demo`, without its install. The parts before it have downloaded the models."""

import json
import shutil
from collections.abc import Iterator

from sidelight.app.project.init import init_project
from sidelight.stages import layout

from .harness import Folders, Row, repro_cost


def rows(folders: Folders) -> Iterator[Row]:
    project = folders.work / "demo"
    for folder in (project, folders.work / "cache"):
        shutil.rmtree(folder, ignore_errors=True)
    init_project(project)
    yield Row("`dvc repro` on the sample", repro_cost(folders, project).seconds / 60, "min")
    metrics = json.loads((project / layout.METRICS).read_bytes())
    for task in ("entities", "relations"):
        yield Row(f"its {task}, on dev", 100 * metrics["dev"][task]["f1"], "F1")
