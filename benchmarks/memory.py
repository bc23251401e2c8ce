"""The whole `train` stage at Twitter-2015's size, with full-size features."""

from collections.abc import Iterator

from .harness import SIDELIGHT, Folders, Row, alone, cost_of
from .synthetic import synthetic_project


def rows(folders: Folders) -> Iterator[Row]:
    files = folders.corpus("twitter2015")
    project = alone(
        synthetic_project, folders.work / "training", "deha", files, {"train.epochs": 1}
    )
    cost = cost_of([*SIDELIGHT, "stage", "train"], project)
    yield Row("peak memory, `deha`, an epoch of Twitter-2015", cost.mebibytes / 1024, "GiB")
