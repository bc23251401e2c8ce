"""Print the table of docs/performance.md, or some of its parts."""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path

from .harness import Folders

PARTS = ("runs", "training", "predicting", "pictures", "demo", "commands")
_AT_SCALE = ("pipeline", "memory", "scale", "bank")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS + _AT_SCALE))
    parser.add_argument("--data", type=Path, required=True, help="the folder of the corpora")
    parser.add_argument("--work", type=Path, default=Path("bench-work"), help="kept between runs")
    arguments = parser.parse_args()
    folders = Folders(arguments.data.resolve(), arguments.work.resolve())
    if not folders.corpus("twitter2017")["corpus.train"].is_file():
        parser.error(f"{folders.data} lacks the corpora. docs/performance.md lists them.")
    folders.work.mkdir(exist_ok=True)
    print(f"{platform.machine()}, {os.cpu_count()} cores\n")
    print("| work | Sidelight | baseline | its figure | gain |\n|---|---|---|---|---|")
    for part in arguments.parts:
        for row in import_module(f".{part}", __package__).rows(folders):
            print(row, flush=True)


if __name__ == "__main__":
    main()
