"""From 5,000 to 50,000 posts on tiny models, and training on more features than it may hold."""

import shutil
from collections.abc import Iterator

from sidelight.stages.pipeline import STAGES

from .harness import SIDELIGHT, Folders, Row, alone, cost_of
from .pipeline import tiny_models, tiny_project
from .synthetic import synthetic_project

_SMALL, _LARGE = 5_000, 50_000
# Of address space for data, of which the libraries alone reserve over half.
_ALLOWED = 9 * 2**28


def rows(folders: Folders) -> Iterator[Row]:
    models, cache, costs = tiny_models(folders), folders.work / "cache", {}
    for count in (_SMALL, _LARGE):
        shutil.rmtree(cache, ignore_errors=True)
        project = tiny_project(folders, count, models)
        for stage in STAGES:
            command = [*SIDELIGHT, "stage", stage]
            costs[stage, count] = cost_of(command, project, {"SIDELIGHT_CACHE": str(cache)})
    for stage in STAGES:
        small, large = costs[stage, _SMALL], costs[stage, _LARGE]
        work = f"`{stage}`, per post of 50,000 ({large.mebibytes:.0f} MiB)"
        baseline = f"of 5,000 ({small.mebibytes:.0f} MiB)"
        yield Row(
            work, 1000 * large.seconds / _LARGE, "ms", baseline, 1000 * small.seconds / _SMALL
        )

    changes = {"model.encoder": models["model.encoder"], "train.epochs": 1, "train.batch_size": 4}
    files = folders.corpus("twitter2015")
    project = alone(synthetic_project, folders.work / "training", "both", files, changes)
    limit = f"import resource as r; r.setrlimit(r.RLIMIT_DATA, [{_ALLOWED}] * 2); "
    cost = cost_of([*SIDELIGHT[:-1], limit + SIDELIGHT[-1], "stage", "train"], project)
    size = sum(file.stat().st_size for file in project.glob("artifacts/features/*/*.h5")) / 2**30
    work = f"`train` on {size:.1f} GiB of features, allowed {_ALLOWED / 2**30} GiB: its peak"
    yield Row(work, cost.mebibytes / 1024, "GiB")
