"""Finding a picture by the name that a post gives it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from .errors import SidelightError

_EXTENSIONS = {".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff"}


class NameIndex:
    """Matches a name exactly, or else despite letter case, Unicode form, extension or folder."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names: dict[tuple[int, str], list[str]] = defaultdict(list)
        for name in names:
            for spelling in _spellings(name):
                self._names[spelling].append(name)

    def find(self, name: str) -> str | None:
        for spelling in _spellings(name):
            found = self._names.get(spelling, [])
            # cats/1.jpg is not dogs/1.jpg: folders are ignored only where one path ends the other.
            found = [other for other in found if _same_folder(name, other)]
            if len(found) > 1:
                raise SidelightError(
                    f"{name} could be any of {', '.join(sorted(found)[:3])}. Give its full name."
                )
            if found:
                return found[0]
        return None


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).casefold().replace("\\", "/"))


def _spellings(name: str) -> list[tuple[int, str]]:
    """From the strictest to the loosest."""
    path = _path(name)
    stem = path.stem if path.suffix in _EXTENSIONS else path.name
    return list(enumerate([name, str(path), f"{path.parent}/{stem}", path.name, stem]))


def _same_folder(one: str, other: str) -> bool:
    folders = (reversed(_path(name).parent.parts) for name in (one, other))
    return all(a == b for a, b in zip(*folders, strict=False))
