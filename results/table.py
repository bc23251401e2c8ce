"""scores.csv, with a row per run, and each run's whole metrics.json beside it."""

import csv
import json
import shlex
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from filelock import FileLock

from sidelight.corpus.atomic import replacing, write_json

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Row:
    """F1 is in percent. For relations `test_f1` is by the published protocol, and the other
    figures are with the direction hidden.
    """

    corpus: str
    preset: str
    encoder: str
    visual_input: str
    seed: str
    dev_f1: str
    test_f1: str
    test_f1_hidden: str
    test_f1_shuffled: str
    commit: str
    command: str

    @property
    def name(self) -> str:
        """The project's folder, in `sidelight init NAME`."""
        return shlex.split(self.command)[2]

    @property
    def group(self) -> str:
        return self.name.removesuffix(f"-{self.seed}")


def f1_columns(metrics: dict[str, Any]) -> dict[str, str]:
    (dev,), (test,) = metrics["dev"].values(), metrics["test"].values()
    published = metrics.get("test_f1_with_shortcut")
    figures = {
        "dev_f1": dev["f1"],
        "test_f1": test["f1"] if published is None else published,
        "test_f1_hidden": None if published is None else test["f1"],
        "test_f1_shuffled": test["f1_shuffled"],
    }
    return {name: "" if f1 is None else f"{100 * f1:.2f}" for name, f1 in figures.items()}


def read_rows(folder: Path = FOLDER) -> list[Row]:
    with (folder / "scores.csv").open(encoding="utf-8", newline="") as file:
        return [Row(**row) for row in csv.DictReader(file)]


def read_metrics(row: Row, folder: Path = FOLDER) -> dict[str, Any]:
    return json.loads((folder / "metrics" / f"{row.name}.json").read_text("utf-8"))


def record(row: Row, metrics: dict[str, Any], folder: Path = FOLDER) -> None:
    """In place of an earlier run of that name."""
    write_json(folder / "metrics" / f"{row.name}.json", metrics)
    with (
        FileLock(folder / "scores.lock"),
        replacing(folder / "scores.csv") as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        rows = {entry.name: entry for entry in [*read_rows(folder), row]}
        writer = csv.DictWriter(file, [field.name for field in fields(Row)], lineterminator="\n")
        writer.writeheader()
        writer.writerows(asdict(rows[name]) for name in sorted(rows))
