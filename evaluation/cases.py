"""The posts that the report shows, as the JSON that its script draws."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from ..corpus.picture_manifest import PictureKeys
from ..corpus.pictures import data_url
from ..corpus.post import Post
from ..features.description import ImageDescription
from ..features.record import Record
from ..features.store import Store
from ..features.stores import FeatureStores
from ..inference.predictor import Prediction
from ..models.deha.pyramid import LEVELS
from .control import PictureControl, items_by_task
from .scores import Items, entity_items, label_pairs, relation_items

# The report stays under 20 MB, with room for its tables.
BUDGET_BYTES, MOST_POSTS = 16_000_000, 1000
_MOST_MATCHES = 8
_RESNET_STRIDE = 8
_ON_GOLD = "Relations, given the gold entities"


def choose_cases(
    control: PictureControl, features: FeatureStores, thumbnails: Store | None
) -> list[dict[str, Any]]:
    """Errors and posts that the picture changed come first, in turns, and then the rest."""
    posts = {
        "Gold": list(control.posts),
        "Predicted": [prediction.post for prediction in control.right],
        "Without the picture": [prediction.post for prediction in control.no_picture],
    }
    if control.right[0].found and control.right[0].given:
        posts[_ON_GOLD] = [prediction.given or prediction.post for prediction in control.right]
    items = {name: _items(some, control) for name, some in posts.items()}
    gold, found = items["Gold"], items["Predicted"]
    everything, tasks = range(len(gold)), items_by_task(control.posts, control.right).values()
    wrong = [
        n for n in everything if gold[n] != found[n] or gold[n] != items.get(_ON_GOLD, gold)[n]
    ]
    changed = [n for n in everything if found[n] != items["Without the picture"][n]]
    turns = [index for pair in zip_longest(wrong, changed) for index in pair if index is not None]
    cases, budget, wrong, changed = {}, BUDGET_BYTES, set(wrong), set(changed)
    for index in list(dict.fromkeys([*turns, *everything]))[:MOST_POSTS]:
        post, keys = control.posts[index], control.keys[index]
        descriptions = list(map(features.describe, keys))
        matches = list(_matches(control.right[index], keys, descriptions, features))
        shown = {
            "Predicted": True,
            "Gold": index in wrong,
            _ON_GOLD: gold[index] != items.get(_ON_GOLD, gold)[index],
            "Without the picture": index in changed,
        }
        case = {
            "text": post.text,
            "name": " · ".join(str(part) for part in (post.id, *post.images) if part is not None),
            "versions": [
                {"name": name}
                | _labels(
                    posts[name][index],
                    items[name][index],
                    *((found[index], "missed") if name == "Gold" else (gold[index], "wrong")),
                )
                for name in filter(shown.get, shown)
            ],
            "cells": sorted({p for a, b in tasks for p in label_pairs(a[index], b[index])}),
            "wrong": index in wrong,
            "changed": index in changed,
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
    return data_url(thumbnail["jpeg"].data) if thumbnail else None


def _items(posts: list[Post], control: PictureControl) -> list[set[Any]]:
    """Only what the model has a head for."""
    nothing = [set[Any]()] * len(posts)
    entities = entity_items(posts, control.posts) if control.right[0].found else nothing
    relations = relation_items(posts, control.posts) if control.right[0].given else nothing
    return list(map(set.union, entities, relations))


def _labels(post: Post, scored: Items, other: Items, mistake: str) -> dict[str, Any]:
    """Each of its `scored` items gets an outcome: right if `other` has it too."""

    def marked(fields: dict[str, Any], *item: Any) -> dict[str, Any]:
        outcome = "right" if item in other else mistake
        return fields | {"outcome": outcome if item in scored else None}

    fields, spans = post.to_dict(), [entity.span for entity in post.entities]
    return {
        "entities": [
            marked(e, e["label"], (e["start"], e["end"])) for e in fields.get("entities", [])
        ],
        "relations": [
            marked(r, r["label"], spans[r["head"]], spans[r["tail"]])
            for r in fields.get("relations", [])
        ],
    }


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
