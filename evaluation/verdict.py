"""In plain words: how good the model is, and whether the pictures helped.

The gain over shuffled pictures is no evidence: a wrong picture misleads, which overstates it.
"""

from collections.abc import Mapping
from typing import Any

from .tables import interval, metrics_table, percent

# An interval of F1 that is wider than this cannot tell a usable model from a poor one.
_WIDE = 0.1


def verdict(tasks: Mapping[str, Any], preset: str) -> list[str]:
    """A sentence per task of the test split's metrics, and then what to run next."""
    if not any(scores["posts_with_picture"] for scores in tasks.values()):
        return []
    has_baseline = all("f1_text_only" in scores for scores in tasks.values())
    name = "text_only" if has_baseline else "no_picture"
    baseline = "a text-only run of this project" if has_baseline else "this model without them"
    sentences, helped = [], False
    for task, scores in tasks.items():
        low, high = scores[f"gain_{name}_low"], scores[f"gain_{name}_high"]
        answer = "helped" if low > 0 else "hurt" if high < 0 else "did not clearly help"
        gain = scores["f1"] - scores[f"f1_{name}"]
        helped = helped or low > 0
        sentences.append(
            f"On {task}, the pictures {answer}: {100 * gain:+.1f} F1 "
            f"against {baseline} (95% interval {interval(scores, f'gain_{name}')})."
        )
    if not has_baseline:
        next_step = (
            "A model that never had pictures is the fairer test. To add one, run `sidelight preset "
            f"text && dvc repro && sidelight preset {preset} && dvc repro`."
        )
    elif helped:
        next_step = f"That is one seed. To confirm it, run `sidelight compare text {preset}`."
    else:
        next_step = "To save their cost and do without them, run `sidelight preset text`."
    return [*sentences, next_step]


def quality(tasks: Mapping[str, Any]) -> list[str]:
    """A line per task of the test split's metrics: F1, how sure it is, and the weakest label."""
    lines = []
    for task, scores in tasks.items():
        low, high, weakest = (scores[key] for key in ("f1_low", "f1_high", "weakest_label"))
        line = (
            f"On {task}, F1 is {percent(scores['f1'])} (95% interval {percent(low)} to "
            f"{percent(high)}), over {scores['posts']} test posts with {scores['support']} {task}."
        )
        if weakest and len(scores["by_label"]) > 1 and scores["by_label"][weakest]["f1"] < 1:
            row = scores["by_label"][weakest]
            line += f" The weakest label is {weakest}: {percent(row['f1'])}, on {row['support']}."
        lines.append(line + " Label more test posts to narrow the interval." * (high - low > _WIDE))
    return lines


def metrics_summary(metrics: Mapping[str, Any], preset: str) -> str:
    blocks = verdict(metrics["test"], preset), quality(metrics["test"]), [metrics_table(metrics)]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)
