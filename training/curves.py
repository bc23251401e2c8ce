"""Each epoch's figures: to DVCLive for `dvc plots`, and to one JSON file for the report."""

from pathlib import Path
from typing import Any

from ..corpus.atomic import write_json
from ..corpus.versions import read_versioned

VERSION = 1


class Curves:
    def __init__(self, history: Path) -> None:
        from dvclive import Live

        self.path = history
        self.live = Live(str(history.parent), dvcyaml=None, save_dvc_exp=False)

    def record(self, figures: dict[str, float]) -> None:
        self.live.step = int(figures["epoch"])
        for name in sorted(figures.keys() - {"epoch"}):
            self.live.log_metric(name, figures[name])
        self.live.make_summary()

    def finish(self, epochs: list[dict[str, float]], best_epoch: int) -> None:
        write_json(self.path, {"version": VERSION, "best_epoch": best_epoch, "epochs": epochs})


def read_history(path: Path) -> dict[str, Any]:
    return read_versioned(path, VERSION, "Run `dvc repro --force --single-item train`.")
