"""The labels that a model learns, which come from the training posts."""

from collections.abc import Sequence

from ..corpus.errors import SidelightError
from ..corpus.partial import labelled_for, types_in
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


def labelled_types(posts: Sequence[Post]) -> set[str]:
    """The entity types that some post has, or is said to be labelled for."""
    used = types_in(post for post in posts if post.is_typed)
    return {*used, *(label for post in posts for label in post.labelled_types or ())}


def scorable(posts: Sequence[Post], train: Sequence[Post], labels: Labels) -> list[Post]:
    """Dev or test posts, on which a type that only an earlier model taught is not scored."""
    known = labelled_types([*train, *posts])
    return labelled_for(posts, known) if set(labels.entities) - known else list(posts)
