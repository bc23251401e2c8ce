"""Finding a picture by the name that a post gives it, and never on a guess."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote, urlsplit

from .errors import SidelightError

_EXTENSIONS = (
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    ".avif",
    ".heic",
    ".heif",
)
_ADDRESS = re.compile(r"[A-Za-z]\w+://|/data/(upload|local-files)/")
_UPLOAD = re.compile(r"/data/upload/(\d+/)?[0-9a-f]{8}-")


# A name may hold commas and spaces, and an address semicolons, so these part only whole names.
_AFTER_EXTENSION = "|".join(f"(?<={re.escape(extension)})" for extension in _EXTENSIONS)
_SEPARATOR = rf"[|\n]|(?:{_AFTER_EXTENSION})[,;\s]+|[,;\s](?=https?://)"


def split_names(cell: str) -> str | tuple[str, ...] | None:
    """The picture, or the pictures, that one cell of a table names."""
    cell = cell.strip()
    if re.fullmatch(r"""\[\s*(["'].*["']\s*)?\]""", cell, re.DOTALL):  # As JSON or pandas write it.
        names = [double or single for double, single in re.findall(r"\"([^\"]*)\"|'([^']*)'", cell)]
    else:
        names = re.split(_SEPARATOR + "|;" * (not _ADDRESS.match(cell)), cell, flags=re.IGNORECASE)
        names = [name.strip(" \t\r,") for name in names] if len(names) > 1 else names
    names = tuple(filter(None, names))
    return names if len(names) > 1 else next(iter(names), None)


@dataclass(frozen=True)
class _Name:
    """Folders are in lower case and innermost first. An address is a URL, or Label Studio's."""

    folders: tuple[str, ...]
    stem: str
    extension: str
    is_address: bool

    @classmethod
    def of(cls, text: str) -> "_Name":
        is_address = _ADDRESS.match(text) is not None
        if is_address:
            with suppress(ValueError):
                url = urlsplit(text)
                text = parse_qs(url.query).get("d", [unquote(url.path)])[0]
        path = PurePosixPath(unicodedata.normalize("NFC", text).casefold().replace("\\", "/"))
        extension = path.suffix if path.suffix in _EXTENSIONS else ""
        folders = tuple(part for part in reversed(path.parent.parts) if part != "/")
        return cls(folders, path.name.removesuffix(extension), extension, is_address)

    def contradicts(self, other: "_Name") -> bool:
        extensions = {self.extension, other.extension} - {""}
        return (
            self.stem != other.stem
            or len(extensions) > 1
            or not _agree(self.folders, other.folders)
        )


def _agree(one: Sequence[str], other: Sequence[str]) -> bool:
    return all(a == b for a, b in zip(one, other, strict=False))


class NameIndex:
    """Matches a name exactly, or else despite letter case, Unicode form or extension.

    A name may leave out folders. Those that it has must be the file's own, or spell one of `roots`,
    the paths of the folder that holds the files. An address has a server's folders, and is matched
    by as much of it as is there; so is any name where there are no `roots`.
    """

    def __init__(self, files: Iterable[str], roots: Sequence[str] = ()) -> None:
        self._files = set(files)
        self._roots = [_Name.of(f"{root}/file").folders for root in roots]
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for file in self._files:
            self._by_stem[_Name.of(file).stem].append(file)
        self._claims: dict[str, dict[_Name, str]] = defaultdict(dict)

    def expect(self, names: Iterable[str]) -> None:
        """Announce all names, so that of two that would share a file the first is refused too."""
        for name in names:
            with suppress(SidelightError):
                self.find(name)

    def find(self, name: str) -> str | None:
        wanted = _Name.of(name)
        file = name if name in self._files else self._nearest(name, wanted)
        if file is None and (upload := _UPLOAD.match(name)):  # It gained a prefix on its way up.
            file = self._nearest(name, _Name.of(unquote(name[upload.end() :])))
        if file is None:
            return None
        claims, found = self._claims[file], _Name.of(file)
        if self._roots and not wanted.is_address:  # Its further folders are known to be the root.
            wanted = replace(wanted, folders=wanted.folders[: len(found.folders)])
        claims.setdefault(wanted, name)
        if found != wanted:
            for claim, other in claims.items():
                if wanted.contradicts(claim):
                    raise SidelightError(
                        f"{name} and {other} would both be {file}. Give each its own file's name."
                    )
        return file

    def _nearest(self, name: str, wanted: _Name) -> str | None:
        ranked = defaultdict(list)
        for file in self._by_stem.get(wanted.stem, ()):
            found = _Name.of(file)
            if _agree(wanted.folders, found.folders) and self._is_root(wanted, len(found.folders)):
                shared = min(len(wanted.folders), len(found.folders))
                whole = len(wanted.folders) >= len(found.folders)
                same_case = name.endswith(file)
                ranked[shared, whole, wanted.extension == found.extension, same_case].append(file)
        best = sorted(ranked[max(ranked)]) if ranked else [None]
        if len(best) > 1:
            raise SidelightError(
                f"{name} could be any of {', '.join(map(str, best[:3]))}. Give its full name."
            )
        return best[0]

    def _is_root(self, wanted: _Name, depth: int) -> bool:
        if wanted.is_address or not self._roots:
            return True
        rest = wanted.folders[depth:]
        rest = tuple(takewhile(lambda folder: folder != "..", rest)) or rest
        return any(rest == root[: len(rest)] for root in self._roots)
