"""docs/results.md and the README's headline, made from scores.csv and the runs' metrics."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sidelight.corpus.files import write_text
from sidelight.evaluation.tables import over_seeds

from .plan import read_plan
from .table import FOLDER, Row, read_metrics, read_rows

_HEADLINE = re.compile(r"(?<=<!-- from results/headline.md -->\n).*(?=<!-- end -->)", re.DOTALL)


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
        """Of the one task that the corpus has."""
        tasks = [task for run in self.metrics for task in run["test"].values()]
        return over_seeds([scale * task[key] for task in tasks], digits)

    def above(self, other: "Group") -> str:
        if not (self and other):
            return "not run"
        ours, theirs = (mean(float(row.test_f1) for row in own.rows) for own in (self, other))
        return f"{ours - theirs:+.2f}"

    def mistakes(self, part: str) -> Counter[str]:
        """On dev, summed over the seeds."""
        return sum((Counter(run["dev_mistakes"][part]) for run in self.metrics), Counter())


def render_pages() -> dict[Path, str]:
    rows, groups = read_rows(), {}
    for name in dict.fromkeys(run.group for run in read_plan()):
        own = [row for row in rows if row.group == name]
        groups[name] = Group(own, [read_metrics(row) for row in own])
    templates = Environment(
        loader=FileSystemLoader(FOLDER),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    page, headline = (
        templates.get_template(name).render(runs=groups) for name in ("page.md", "headline.md")
    )
    readme = FOLDER.parent / "README.md"
    return {
        FOLDER.parent / "docs/results.md": page,
        readme: _HEADLINE.sub(lambda _: headline, readme.read_text("utf-8")),
    }


def write_pages() -> None:
    for path, text in render_pages().items():
        write_text(path, text)
