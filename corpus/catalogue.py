"""The distinct pictures of a corpus, each under the key that its features are stored by."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .files import read_versioned, write_json
from .post import Post

VERSION = 1
_BY_NAME = "name:"


@dataclass(frozen=True)
class Catalogue:
    """A key is the hash of a picture's content or, where there is no file, made of its name."""

    names: Mapping[str, list[str]]

    @classmethod
    def of(cls, posts: Iterable[Post], hashes: Mapping[str, str]) -> "Catalogue":
        names = defaultdict(list)
        for name in sorted({post.image for post in posts if post.image}):
            names[hashes.get(name, _BY_NAME + name)].append(name)
        return cls(dict(sorted(names.items())))

    @property
    def with_pixels(self) -> list[str]:
        return [key for key in self.names if not key.startswith(_BY_NAME)]

    @cached_property
    def _keys(self) -> dict[str | None, str]:
        return {name: key for key, names in self.names.items() for name in names}

    def key_of(self, post: Post) -> str | None:
        return self._keys.get(post.image)

    def save(self, path: Path) -> None:
        write_json(path, {"version": VERSION, "pictures": self.names})

    @classmethod
    def load(cls, path: Path) -> "Catalogue":
        return cls(read_versioned(path, VERSION, "Run `dvc repro prepare`.")["pictures"])
