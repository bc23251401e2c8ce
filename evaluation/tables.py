"""Scores as text for a terminal, in percent."""

from collections.abc import Mapping, Sequence
from statistics import mean, stdev
from typing import Any


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for first, *rest in rows
    )


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f}"


def over_seeds(values: Sequence[float], digits: int) -> str:
    """The mean and, where there are several, the standard deviation."""
    if not values:
        return "-"
    spread = f" ± {stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{mean(values):.{digits}f}{spread}"


def interval(scores: Mapping[str, Any], gain: str = "gain") -> str:
    return f"{100 * scores[f'{gain}_low']:+.1f} to {100 * scores[f'{gain}_high']:+.1f}"


def score_table(scores: Mapping[str, Any]) -> str:
    blocks = []
    for task, figures in scores.items():
        rows = [[task, "precision", "recall", "F1", "support"]] + [
            [
                name,
                *(percent(row[key]) for key in ("precision", "recall", "f1")),
                str(row["support"]),
            ]
            for name, row in [*figures["by_label"].items(), ("all", figures)]
        ]
        blocks.append(format_table(rows))
        if "f1_against" in figures:
            blocks[-1] += (
                f"\nF1 of the other: {percent(figures['f1_against'])}. "
                f"Gain: {100 * figures['gain']:+.1f} (95% interval {interval(figures)})."
            )
    return "\n\n".join(blocks)


def metrics_table(metrics: Mapping[str, Any]) -> str:
    """The picture control has columns only if the model saw a picture."""
    rows = {
        f"{split} {task}": scores
        for split, tasks in metrics.items()
        for task, scores in tasks.items()
    }
    columns = {"precision": "precision", "recall": "recall", "F1": "f1"}
    if any(scores["posts_with_picture"] for scores in rows.values()):
        control = {
            "text only": "f1_text_only",
            "no picture": "f1_no_picture",
            "shuffled": "f1_shuffled",
        }
        columns |= {
            name: key for name, key in control.items() if all(key in s for s in rows.values())
        }
    body = (
        [name, *(percent(scores[key]) for key in columns.values())] for name, scores in rows.items()
    )
    return format_table([["", *columns], *body])
