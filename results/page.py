"""The measured tables of docs/results.md and the README, from scores.csv and the runs' metrics."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from sidelight.corpus.atomic import write_text
from sidelight.evaluation.tables import over_seeds

from .plan import read_plan
from .table import FOLDER, Row, read_metrics, read_rows

_MARKED = re.compile(r"(<!-- `make results` writes: (\w+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
_OUTCOMES = {
    "entities": ("right", "label", "boundary", "missed", "spurious"),
    "relations": ("right", "label", "direction", "missed", "spurious"),
}


@dataclass(frozen=True)
class Group:
    """The finished runs that differ only in their seed. There may be none."""

    rows: list[Row]
    metrics: list[dict[str, Any]]

    def __len__(self) -> int:
        return len(self.rows)

    def f1(self, column: str = "test_f1") -> str:
        values = [float(value) for row in self.rows if (value := getattr(row, column))]
        return over_seeds(values, 2)

    def test(self, key: str, scale: float = 100, digits: int = 2) -> str:
        return over_seeds(self.figures(key, scale), digits)

    def figures(self, key: str, scale: float = 100) -> list[float]:
        """Each seed's, on test, for the one task that the corpus has."""
        return [scale * task[key] for run in self.metrics for task in run["test"].values()]

    def headline(self, column: str = "test_f1") -> str:
        return f"{self.f1(column)} ({len(self)} seed{'s' * (len(self) > 1)})" if self else "not run"

    def mistakes(self, part: str) -> Counter[str]:
        """On dev, summed over the seeds."""
        return sum((Counter(run["dev_mistakes"][part]) for run in self.metrics), Counter())


def _tables(groups: dict[str, Group]) -> dict[str, list[list[Any]]]:
    finished = {f"`{name}`": group for name, group in groups.items() if group}
    best = [groups[f"{corpus}-best"] for corpus in ("twitter2015", "twitter2017", "mnre")]
    mnre = best[-1]

    def mistakes(corpus: str, group: Group, task: str) -> Iterator[list[Any]]:
        for part, words in (("known", "in train too"), ("new", "new")):
            yield [corpus, words, *map(group.mistakes(part).__getitem__, _OUTCOMES[task])]

    return {
        "headline": [
            [
                "test F1",
                "Twitter-2015",
                "Twitter-2017",
                "MNRE, published protocol",
                "MNRE, new posts",
            ],
            ["Sidelight's `best`", *map(Group.headline, best), mnre.headline("test_f1_hidden")],
            ["DEHA, as published", 77.42, 88.79, "", ""],
            ["the best published that we found", 78.03, 90.28, 68.99, ""],
        ],
        "runs": [
            ["runs", "preset", "encoder", "pictures", "seeds", "dev", "test", "calibration error"]
        ]
        + [
            [
                *(
                    name,
                    f"`{row.preset}`",
                    row.encoder.split("/")[-1],
                    row.visual_input,
                    len(group),
                ),
                *(group.f1("dev_f1"), group.f1(), group.test("calibration_error", 1, 3)),
            ]
            for name, group in finished.items()
            for row in group.rows[:1]
        ],
        "pictures": [["runs", "own picture", "shuffled", "none", "gain over shuffled"]]
        + [
            [
                *(name, group.f1(), group.test("f1_shuffled"), group.test("f1_no_picture")),
                " to ".join(f"{mean(group.figures(key)):.2f}" for key in ("gain_low", "gain_high")),
            ]
            for name, group in finished.items()
            if group.rows[0].visual_input != "none"
        ],
        "mistakes": [
            [
                "corpus",
                "the name or pair is",
                "right",
                "wrong label",
                "wrong boundary or direction",
                "missed",
                "spurious",
            ],
            *mistakes("Twitter-2015", best[0], "entities"),
            *mistakes("Twitter-2017", best[1], "entities"),
            *mistakes("MNRE, direction hidden", mnre, "relations"),
        ],
        "order": [
            ["`best`, on test", "F1"],
            ["new posts: the direction hidden", mnre.f1("test_f1_hidden")],
            ["the direction given", mnre.test("f1_direction_given")],
            ["the published protocol: and its order taken as a hint, at train's odds", mnre.f1()],
        ],
    }


def render_pages() -> dict[Path, str]:
    """The pages, with what stands between their marks written anew."""
    rows, groups = read_rows(), {}
    for name in dict.fromkeys(run.group for run in read_plan()):
        seeds = [row for row in rows if row.group == name]
        groups[name] = Group(seeds, list(map(read_metrics, seeds)))
    tables = _tables(groups)

    def table(mark: re.Match[str]) -> str:
        header, *body = tables[mark[2]]
        lines = (" | ".join(map(str, row)) for row in (header, ["---"] * len(header), *body))
        return mark[1] + "".join(f"| {line} |\n" for line in lines)

    pages = (FOLDER.parent / name for name in ("README.md", "docs/results.md"))
    return {page: _MARKED.sub(table, page.read_text("utf-8")) for page in pages}


def write_pages() -> None:
    for path, text in render_pages().items():
        write_text(path, text)
