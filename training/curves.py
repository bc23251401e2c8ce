"""Each epoch's figures: to DVCLive for `dvc plots`, and to one JSON file for the report."""

from pathlib import Path

from dvclive import Live

from ..corpus.files import write_json


class Curves:
    def __init__(self, history: Path) -> None:
        self.path = history
        self.epochs: list[dict[str, float]] = []
        self.live = Live(str(history.parent), dvcyaml=None, save_dvc_exp=False)

    def record(self, epoch: int, figures: dict[str, float]) -> None:
        self.epochs.append({"epoch": epoch, **figures})
        self.live.step = epoch
        for name, value in figures.items():
            self.live.log_metric(name, value)
        self.live.make_summary()

    def finish(self, best_epoch: int) -> None:
        write_json(self.path, {"version": 1, "best_epoch": best_epoch, "epochs": self.epochs})
