"""How a file is to be read, and what had to be decided on the way."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import SidelightError

_PICTURE_KEYS = ("image", "picture", "img", "photo", "image_url", "im_url", "img_id", "image_id")


@dataclass(frozen=True)
class Reading:
    """`tags` names integer tags. With `unlabelled`, as for prediction, no row is left out."""

    text_column: str | None = None
    image_column: str | None = None
    tags: Sequence[str] | None = None
    unlabelled: bool = False
    encoding: str | None = None
    notes: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise SidelightError(
                f"{self.encoding} is not an encoding. Use a name such as cp1252, gbk or shift_jis."
            ) from None

    def text_key(self, keys: Sequence[str]) -> str | None:
        return find_key(keys, [self.text_column or "text"])

    def image_key(self, keys: Sequence[str]) -> str | None:
        return find_key(keys, [self.image_column] if self.image_column else _PICTURE_KEYS)

    def renamed(self, row: Any) -> dict[str, Any]:
        """The row with its text under `text` and its picture under `image`."""
        if not isinstance(row, Mapping):
            raise SidelightError(f'a post is an object such as {{"text": "…"}}, not {row!r:.40}.')
        keys = [str(key) for key in row]
        fields = dict(row)
        # A field such as "photo": true names no picture.
        names = [key for key in keys if key == "image" or _is_names(row.get(key))]
        for target, key in (("text", self.text_key(keys)), ("image", self.image_key(names))):
            if key not in (None, target):
                if target in fields:
                    fields[f"original_{target}"] = fields.pop(target)
                fields[target] = fields.pop(key)
        if self.text_key(keys) is None:
            raise SidelightError(
                f'"{self.text_column or "text"}" is missing. The fields are: {", ".join(keys)}. '
                "--text-column names another."
            )
        if type(fields.get("image")) is int:
            fields["image"] = str(fields["image"])
        return fields

    def remarks(self, file: object) -> list[str]:
        return [f"{file}: {count} {note}." for note, count in (+self.notes).items()]


def _is_names(value: Any) -> bool:
    names = value if isinstance(value, list) else [value]
    return bool(names) and all(type(name) in (str, int) for name in names)


def find_key(keys: Sequence[str], wanted: Sequence[str]) -> str | None:
    loosely = {key.strip().casefold(): key for key in reversed(keys)}
    for name in wanted:
        if found := name if name in keys else loosely.get(name.strip().casefold()):
            return found
    return None
