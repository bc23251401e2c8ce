"""The labels that a model learns, which come from the training posts."""

from collections.abc import Sequence

from ..corpus.errors import SidelightError
from ..corpus.post import UNRELATED, Post
from .shapes import Labels


def labels_for(task: str, posts: Sequence[Post]) -> Labels:
    found = {
        "entities": {e.label or "" for post in posts if post.is_typed for e in post.entities},
        "relations": {r.label for post in posts for r in post.relations} - {UNRELATED},
    }
    if not any(found.values()):
        raise SidelightError(
            "The training posts have no typed entities and no relations, so there is nothing to "
            "learn. `sidelight convert FILE` shows what was read."
        )
    for kind, names in found.items():
        if task in (kind, "both") and not names:
            raise SidelightError(
                f"model.task is {task}, but the training posts have no labels for {kind}. "
                "Set model.task to auto."
            )
    return Labels(
        **{
            kind: tuple(sorted(names))
            for kind, names in found.items()
            if task in (kind, "both", "auto")
        }
    )
