"""The distinct pictures of a corpus, each under the key that its features are stored by."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .atomic import write_json
from .post import Post
from .versions import read_versioned

VERSION = 1
_BY_NAME = "name:"
# The keys of one post's pictures.
PictureKeys = tuple[str, ...]


@dataclass(frozen=True)
class PictureManifest:
    """A key is the hash of a picture's content or, where there is no file, made of its name.

    The keys are in the corpus's order, so that new posts' pictures lie side by side.
    """

    names: Mapping[str, list[str]]

    @classmethod
    def of(cls, posts: Iterable[Post], hashes: Mapping[str, str]) -> "PictureManifest":
        names = defaultdict(list)
        for name in dict.fromkeys(name for post in posts for name in post.images):
            names[hashes.get(name, _BY_NAME + name)].append(name)
        return cls({key: sorted(spellings) for key, spellings in names.items()})

    @property
    def with_pixels(self) -> list[str]:
        return [key for key in self.names if not key.startswith(_BY_NAME)]

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {name: key for key, names in self.names.items() for name in names}

    def keys_of(self, post: Post) -> PictureKeys:
        return tuple(dict.fromkeys(self._keys[name] for name in post.images))

    def save(self, path: Path) -> None:
        write_json(path, {"version": VERSION, "pictures": self.names})

    @classmethod
    def load(cls, path: Path) -> "PictureManifest":
        return cls(read_versioned(path, VERSION, "Run `dvc repro prepare`.")["pictures"])
