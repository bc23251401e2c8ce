"""The posts that the report shows, as the JSON that its script draws."""

import base64
from collections.abc import Iterator
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

from jinja2.utils import htmlsafe_json_dumps

from ..batching.predict import Prediction
from ..corpus.post import Post
from ..features.store import Store
from ..features.visuals import FeatureFiles, Sighting
from ..models.deha.pyramid import LEVELS
from .control import Trial
from .scores import entity_items, relation_items

# The report stays under 20 MB, with room for its tables.
BUDGET_BYTES, MOST_POSTS = 16_000_000, 1000
_MOST_MATCHES = 8
_RESNET_STRIDE = 8


def choose_cases(trial: Trial, features: FeatureFiles, thumbnails: Store) -> list[dict[str, Any]]:
    """Errors and posts that the picture changed come first, in turns, and then the rest."""
    right, blind = ([own.post for own in group] for group in (trial.right, trial.no_picture))
    claims = [_claims(posts, trial) for posts in (list(trial.posts), right, blind)]
    wrong = [p for p, (gold, own, _) in enumerate(zip(*claims, strict=True)) if own != gold]
    changed = [p for p, (_, own, other) in enumerate(zip(*claims, strict=True)) if own != other]
    turns = [place for pair in zip_longest(wrong, changed) for place in pair if place is not None]
    cases, room = {}, BUDGET_BYTES
    for place in list(dict.fromkeys([*turns, *range(len(right))]))[:MOST_POSTS]:
        post, key = trial.posts[place], trial.keys[place]
        seen = features.sighting(key) if key else None
        jpeg = thumbnails.get(key)
        case = {
            "text": post.text,
            "name": " · ".join(str(part) for part in (post.id, post.image) if part is not None),
            "gold": _labels(post),
            "predicted": _labels(right[place]),
            "wrong": claims[0][place] != claims[1][place],
            "blind": _labels(blind[place]) if claims[1][place] != claims[2][place] else None,
            "thumbnail": jpeg
            and "data:image/jpeg;base64," + base64.b64encode(jpeg["jpeg"].tobytes()).decode(),
            "seen": seen and asdict(seen),
            "matches": list(_matches(trial.right[place], seen, features)) if seen else [],
        }
        if (size := len(htmlsafe_json_dumps(case))) <= room:
            cases[place], room = case, room - size
    return [cases[place] for place in sorted(cases)]


def _claims(posts: list[Post], trial: Trial) -> list[set[Any]]:
    """Only what the model has a head for."""
    nothing = [set[Any]()] * len(posts)
    entities = entity_items(posts, trial.posts) if trial.right[0].found else nothing
    relations = relation_items(posts, trial.posts) if trial.right[0].given else nothing
    return [own | more for own, more in zip(entities, relations, strict=True)]


def _labels(post: Post) -> dict[str, Any]:
    fields = post.to_dict()
    return {"entities": fields["entities"], "relations": fields["relations"]}


def _matches(prediction: Prediction, seen: Sighting, features: FeatureFiles) -> Iterator[Any]:
    entities = prediction.post.entities[:_MOST_MATCHES]
    for entity, (level, place) in zip(entities, prediction.matches, strict=False):
        if level < 0:
            continue
        if LEVELS[level] == "scene":
            name, edges = "the whole scene", [0, 0, 1, 1]
        elif LEVELS[level] == "regions":
            name, edges = f"region: {seen.boxes[place].label}", seen.boxes[place].edges
        else:
            side = features.origins["grids"]["settings"]["size"] // _RESNET_STRIDE
            row, column = divmod(place, side)
            name, edges = "a grid cell", [n / side for n in (column, row, column + 1, row + 1)]
        yield {"word": entity.text, "level": name, "edges": edges}
