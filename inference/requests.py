"""A post as a caller gives it, made ready for the model: its picture and its caption found."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from PIL import Image

from ..corpus.captions import CaptionFile
from ..corpus.errors import SidelightError
from ..corpus.pictures import PictureSource, check_folder, index_folder
from ..corpus.post import Post, check_picture_count


@dataclass(frozen=True)
class GivenPicture:
    """`source` is opened only if the model needs the pixels. An error says why it is not there."""

    source: PictureSource | SidelightError | None = None
    caption: str | None = None


@dataclass(frozen=True)
class Request:
    post: Post
    pictures: tuple[GivenPicture, ...] = ()
    keep_entities: bool = False
    min_score: float = 0.0


class RequestMaker:
    """A picture's name is sought in `images` or, with no such folder, is a path from `base`."""

    def __init__(
        self,
        *,
        images: Path | None = None,
        base: Path = Path(),
        captions: CaptionFile | None = None,
        min_score: float = 0.0,
    ) -> None:
        check_folder(images)
        if not 0 <= min_score <= 1:
            raise SidelightError(f"The minimum score is {min_score}. Scores lie between 0 and 1.")
        self.folder, self.names = images or base, index_folder(images) if images else None
        self.captions, self.min_score = captions, min_score

    def __call__(self, post: str | Post | Mapping[str, Any], captions: Any = None) -> Request:
        """`captions`, one or a list, stand in for the post's field `caption`."""
        if isinstance(post, str):
            post = Post(post)
        if isinstance(post, Post):
            sources = list(post.images)
        else:
            post, sources = _without_pixels(post)
        if captions is None:
            texts = _listed(post.extra.get("caption"))
            captions = [text if isinstance(text, str) and text.strip() else None for text in texts]
        captions = _listed(captions)
        check_picture_count(max(len(sources), len(captions)))
        pictures = []
        for source, caption in zip_longest(sources, captions):
            if isinstance(source, str):
                if self.captions and caption is None:
                    # As in training, a picture that the file leaves out has no caption.
                    caption = self.captions.find(source)
                source = self._find(source)
            if source is not None or caption is not None:
                pictures.append(GivenPicture(source, caption))
        return Request(post, tuple(pictures), min_score=self.min_score)

    def _find(self, name: str) -> Path | SidelightError:
        try:
            if (file := self.names.find(name) if self.names else name) is None:
                raise SidelightError(f"{name} is not among the pictures in {self.folder}.")
        except SidelightError as error:
            return error
        return self.folder / file


def _without_pixels(fields: Mapping[str, Any]) -> tuple[Post, list[Any]]:
    """The post, which holds only the names among its pictures, and all its pictures."""
    image = fields.get("image") if isinstance(fields, Mapping) else None
    if image is None:
        return Post.from_dict(fields), []
    given = [os.fspath(item) if isinstance(item, os.PathLike) else item for item in _listed(image)]
    names = [source for source in given if not isinstance(source, bytes | Image.Image)]
    named = names if isinstance(image, list | tuple) else next(iter(names), None)
    sources = [str(item) if type(item) is int else item for item in given if item not in (None, "")]
    return Post.from_dict({**fields, "image": named}), sources


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]
