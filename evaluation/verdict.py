"""Whether the pictures helped, in plain words, against the best evidence at hand.

The gain over shuffled pictures is none: a wrong picture misleads, so it overstates their worth.
"""

from collections.abc import Mapping
from typing import Any

from .tables import interval, metrics_table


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
        next_step = "That is one seed. To confirm it, change train.seed and run both again."
    else:
        next_step = "To save their cost and do without them, run `sidelight preset text`."
    return [*sentences, next_step]


def metrics_summary(metrics: Mapping[str, Any], preset: str) -> str:
    return "\n\n".join(
        filter(None, ["\n".join(verdict(metrics["test"], preset)), metrics_table(metrics)])
    )
