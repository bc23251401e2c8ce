"""What the later stages read: a prepared split, and feature files that are not stale."""

from collections.abc import Container

from ..corpus.catalogue import Catalogue
from ..corpus.post import Post, load_posts
from ..features.extractors import Recipe
from ..features.store import Store
from ..features.visuals import STAGES
from . import layout
from .params import Params


def load_split(split: str, features: Container[str]) -> tuple[list[Post], list[str | None]]:
    """A key is None where the post has no picture, or `features` has nothing of it."""
    posts, catalogue = load_posts(layout.posts(split)), Catalogue.load(layout.PICTURES)
    keys = [catalogue.key_of(post) for post in posts]
    return posts, [key if key and key in features else None for key in keys]


def refuse_stale_features(params: Params) -> None:
    """DVC keeps them fresh, unless a stage runs alone or a file was copied in."""
    pictures = Catalogue.load(layout.PICTURES).with_pixels
    for stage in STAGES:
        store, settings = Store(layout.features(stage)), getattr(params, stage)
        wanted = Recipe(stage, settings, None, store.origin.get("revision")).origin
        if {key: store.origin.get(key) for key in wanted} != wanted:
            raise store.refusal("was made with other settings, or by another version")
        of_every_picture = stage in ("regions", "grids", "vit") or (
            stage == "captions" and settings.backend != "file"
        )
        if of_every_picture and params.is_on(stage) and store.keys != pictures:
            raise store.refusal("was made from other pictures")
