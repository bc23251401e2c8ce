"""The posts that the report shows, as the JSON that its script draws."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from ..corpus.picture_manifest import PictureKeys
from ..corpus.post import Post
from ..features.description import ImageDescription
from ..features.record import Record
from ..features.store import Store
from ..features.stores import FeatureStores
from ..inference.predictor import Prediction
from ..models.deha.pyramid import LEVELS
from .control import PictureControl
from .scores import entity_items, relation_items

# The report stays under 20 MB, with room for its tables.
BUDGET_BYTES, MOST_POSTS = 16_000_000, 1000
_MOST_MATCHES = 8
_RESNET_STRIDE = 8


def choose_cases(
    control: PictureControl, features: FeatureStores, thumbnails: Store | None
) -> list[dict[str, Any]]:
    """Errors and posts that the picture changed come first, in turns, and then the rest."""
    right, without = ([p.post for p in group] for group in (control.right, control.no_picture))
    gold, found, other = (_items(posts, control) for posts in (list(control.posts), right, without))
    everything = range(len(right))
    wrong, changed = ([n for n in everything if found[n] != items[n]] for items in (gold, other))
    turns = [index for pair in zip_longest(wrong, changed) for index in pair if index is not None]
    cases, budget = {}, BUDGET_BYTES
    for index in list(dict.fromkeys([*turns, *everything]))[:MOST_POSTS]:
        post, keys = control.posts[index], control.keys[index]
        descriptions = list(map(features.describe, keys))
        matches = list(_matches(control.right[index], keys, descriptions, features))
        case = {
            "text": post.text,
            "name": " · ".join(str(part) for part in (post.id, *post.images) if part is not None),
            "gold": _labels(post),
            "predicted": _labels(right[index]),
            "wrong": found[index] != gold[index],
            "no_picture": _labels(without[index]) if found[index] != other[index] else None,
            "pictures": [
                {
                    "thumbnail": _data_url(thumbnails.get(key) if thumbnails else {}),
                    "description": asdict(description),
                    "matches": [match for matched, match in matches if matched == key],
                }
                for key, description in zip(keys, descriptions, strict=True)
            ],
        }
        if (size := len(htmlsafe_json_dumps(case))) <= budget:
            cases[index], budget = case, budget - size
    return [cases[index] for index in sorted(cases)]


def _data_url(thumbnail: Record) -> str | None:
    return (
        "data:image/jpeg;base64," + base64.b64encode(thumbnail["jpeg"].data).decode()
        if thumbnail
        else None
    )


def _items(posts: list[Post], control: PictureControl) -> list[set[Any]]:
    """Only what the model has a head for."""
    nothing = [set[Any]()] * len(posts)
    entities = entity_items(posts, control.posts) if control.right[0].found else nothing
    relations = relation_items(posts, control.posts) if control.right[0].given else nothing
    return list(map(set.union, entities, relations))


def _labels(post: Post) -> dict[str, Any]:
    fields = post.to_dict()
    return {name: fields.get(name, []) for name in ("entities", "relations")}


def _matches(
    prediction: Prediction,
    keys: PictureKeys,
    descriptions: Sequence[ImageDescription],
    features: FeatureStores,
) -> Iterator[tuple[str, Any]]:
    """Where DEHA matched each entity's first word, with that picture's key."""
    entities, grids = prediction.post.entities[:_MOST_MATCHES], features.stores.get("grids")
    for entity, (level, index) in zip(entities, prediction.matches, strict=False):
        if level < 0 or not grids:
            continue
        with_pixels = [key for key in keys if key in grids]
        if LEVELS[level] == "scene":
            key, name, edges = with_pixels[index], "the whole scene", [0, 0, 1, 1]
        elif LEVELS[level] == "regions":
            pairs = zip(keys, descriptions, strict=True)
            key, box = [(key, box) for key, found in pairs for box in found.boxes][index]
            name, edges = f"region: {box.label}", box.edges
        else:
            side = grids.provenance["settings"]["size"] // _RESNET_STRIDE
            picture, row, column = np.unravel_index(index, (len(with_pixels), side, side))
            key, name = with_pixels[picture], "a grid cell"
            edges = [float(n / side) for n in (column, row, column + 1, row + 1)]
        yield key, {"word": entity.text, "level": name, "edges": edges}
