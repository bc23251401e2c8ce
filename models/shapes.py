"""The sizes and labels that a network is built for."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any


class Widths(SimpleNamespace):
    """The last axis of each input, by its name, and of `words`. None where the model has none.

    An input with further axes also has `NAME_layers`, or `NAME_tokens` as their least number.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return None

    def item_shapes(self) -> dict[str, list[int]]:
        """Of each picture input, without its axes of posts and items."""
        return {
            name: [
                size for axis in ("_tokens", "_layers", "") if (size := getattr(self, name + axis))
            ]
            for name, width in vars(self).items()
            if width and name != "words" and not name.endswith(("_tokens", "_layers"))
        }


@dataclass(frozen=True)
class Labels:
    """A head exists only if it has labels. `relations` leaves out the label for unrelated pairs.

    `given_tags` are a token classifier's, in its own order and scheme.
    """

    entities: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    given_tags: tuple[str, ...] = ()

    @property
    def tags(self) -> list[str]:
        bio = (f"{kind}-{label}" for label in self.entities for kind in "BI")
        return list(self.given_tags or ("O", *bio))
