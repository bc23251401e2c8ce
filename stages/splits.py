"""A prepared split, with the key of each post's picture."""

from collections.abc import Container

from ..corpus.catalogue import Catalogue
from ..corpus.post import Post
from ..corpus.readers import read_posts
from . import layout


def load_split(split: str, features: Container[str]) -> tuple[list[Post], list[str | None]]:
    """A key is None where the post has no picture, or `features` has nothing of it."""
    posts, catalogue = read_posts(layout.posts(split)), Catalogue.load(layout.PICTURES)
    keys = [catalogue.key_of(post) for post in posts]
    return posts, [key if key and key in features else None for key in keys]
