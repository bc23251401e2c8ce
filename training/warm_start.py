"""Going on from an earlier model: its weights, its labels, and what it knows of types that the
corpus has no labels for.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch

from ..batching.pictures import PictureTable
from ..corpus.partial import labelled_for
from ..corpus.picture_manifest import PictureKeys
from ..corpus.post import Post
from ..features.stores import FeatureStores
from ..inference.model import Model
from ..inference.predictor import Predictor
from ..models.heads.crf import may_follow
from ..models.heads.entities import EntityHead
from ..models.labels import labelled_types
from ..models.shapes import Labels

log = logging.getLogger(__name__)

# Where a token classifier's scheme lacks a tag of BIO, the first of these stands in for it.
_STAND_INS = {"O": "O", "B": "BSUIEL", "I": "IELBSU"}


def joined_labels(labels: Labels, earlier: Labels) -> Labels:
    """For the heads that `labels` has. The earlier ones come first, and so keep their rows."""
    joined = {}
    for task in ("entities", "relations"):
        new, old = getattr(labels, task), getattr(earlier, task)
        joined[task] = tuple(dict.fromkeys(old + new)) if new else ()
        if old and not new:
            log.warning("The corpus teaches no %s, so the new model finds none.", task)
        elif old and (added := joined[task][len(old) :]):
            log.info("New labels for %s: %s.", task, ", ".join(added))
    return Labels(**joined)


def reads_the_same(earlier: Model, features: FeatureStores) -> bool:
    """Whether the project has each feature that the model was trained on."""
    return all(
        features.provenance.get(name, {}).get(key) == provenance.get(key)
        for name, provenance in earlier.extractors.items()
        for key in ("version", "settings", "extractor")
    )


@torch.no_grad()
def copy_weights(earlier: Model, model: Model, features: FeatureStores) -> None:
    """All but the encoder's, which the two share."""
    old, new = earlier.network, model.network
    if old.entities and new.entities:
        _copy_entity_head(old.entities, new.entities)
    if old.relations and type(old.relations) is type(new.relations):
        weights = new.get_submodule("relations").state_dict()
        for name, tensor in old.relations.state_dict().items():
            weights[name][: len(tensor)] = tensor
    shapes = [
        {
            name: tensor.shape
            for name, tensor in network.state_dict().items()
            if name.startswith(("centring.", "prefix.", "fusion."))
        }
        for network in (old, new)
    ]
    if shapes[0] == shapes[1] and reads_the_same(earlier, features):
        state = old.state_dict()
        new.load_state_dict({name: state[name] for name in shapes[0]}, strict=False)
    elif shapes[0]:
        log.warning("train.start_from reads pictures in another way, so that part starts afresh.")


def _copy_entity_head(old: EntityHead, new: EntityHead) -> None:
    tags, rows = old.crf.tags, {}
    for row, tag in enumerate(new.crf.tags):
        if found := [kind + tag[1:] for kind in _STAND_INS[tag[0]] if kind + tag[1:] in tags]:
            rows[row] = tags.index(found[0])
    mine, theirs = list(rows), list(rows.values())
    new.emit.weight[mine], new.emit.bias[mine] = old.emit.weight[theirs], old.emit.bias[theirs]
    new.crf.end_transitions[mine] = old.crf.end_transitions[theirs]
    for row, source in rows.items():
        tag = new.crf.tags[row]
        if may_follow("O", tag):
            new.crf.start_transitions[row] = old.crf.start_transitions[source]
        before = [n for n in rows if may_follow(new.crf.tags[n], tag)]
        new.crf.transitions[before, row] = old.crf.transitions[[rows[n] for n in before], source]


def with_pseudo_labels(
    posts: Sequence[Post], keys: Sequence[PictureKeys], earlier: Model, features: FeatureStores
) -> list[Post]:
    """The earlier model marks those of its types that no post is labelled for.

    Left unmarked they would be forgotten, and left unknown nothing would hold them in place.
    """
    known = labelled_types(posts)
    if not (known and (kept := set(earlier.network.labels.entities) - known)):
        return list(posts)
    log.warning(
        "No training post is labelled for %s. The earlier model's predictions stand in, and "
        "nothing scores them. To unlearn a type, list it in corpus.types.",
        ", ".join(sorted(kept)),
    )
    table = PictureTable(features.inputs, earlier.network.widths, earlier.device)
    keys = keys if reads_the_same(earlier, features) else [()] * len(posts)
    predictions = Predictor(earlier, table)(posts, keys, relate_given=False)

    def extended(post: Post, found: Post) -> Post:
        added = [
            replace(new, score=None)
            for new in found.entities
            if new.label in kept
            and not any(new.start < gold.end and gold.start < new.end for gold in post.entities)
        ]
        types = (*(post.labelled_types or ()), *sorted(kept))
        return replace(post, entities=(*post.entities, *added), labelled_types=types)

    pairs = zip(labelled_for(posts, known), predictions, strict=True)
    return [extended(post, prediction.post) for post, prediction in pairs]
