"""A post as a caller gives it, made ready for the model: its picture and its caption found."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from ..corpus.captions import CaptionFile
from ..corpus.errors import SidelightError
from ..corpus.pictures import PictureSource, check_folder, index_folder
from ..corpus.post import Post


@dataclass(frozen=True)
class Request:
    """`picture` is opened only if the model needs the pixels. An error says why it is not there."""

    post: Post
    picture: PictureSource | SidelightError | None = None
    caption: str | None = None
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

    def __call__(self, post: str | Post | Mapping[str, Any]) -> Request:
        picture = None
        if isinstance(post, str):
            post = Post(post)
        elif not isinstance(post, Post):
            image = post.get("image") if isinstance(post, Mapping) else None
            if isinstance(image, bytes | Image.Image):
                post, picture = {**post, "image": None}, image
            elif isinstance(image, os.PathLike):
                post = {**post, "image": os.fspath(image)}
            post = Post.from_dict(post)
        caption = post.extra.get("caption")
        caption = caption if isinstance(caption, str) and caption.strip() else None
        if post.image:
            picture = self._find(post.image)
            if self.captions and caption is None:
                # As in training, a picture that the file leaves out has no caption.
                caption = self.captions.find(post.image)
        return Request(post, picture, caption, min_score=self.min_score)

    def _find(self, name: str) -> Path | SidelightError:
        try:
            if (file := self.names.find(name) if self.names else name) is None:
                raise SidelightError(f"{name} is not among the pictures in {self.folder}.")
        except SidelightError as error:
            return error
        return self.folder / file
