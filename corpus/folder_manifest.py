"""Which of a corpus's pictures are there, with their hashes, and which are missing or broken."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .cache_folder import find_once
from .errors import SidelightError
from .hashing import hash_files
from .pictures import FORMATS, BadPicture, index_folder, open_picture


@dataclass(frozen=True)
class FolderManifest:
    """All by the name that posts use. `files` are paths within the picture folder."""

    files: dict[str, str] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def scan_pictures(names: Iterable[str], root: Path) -> FolderManifest:
    folder, names = index_folder(root), sorted(set(names))
    folder.expect(names)
    manifest, found = FolderManifest(), {}
    for name in names:
        try:
            if file := folder.find(name):
                found[name] = file
            else:
                manifest.problems[name] = "it is missing"
        except SidelightError as error:
            manifest.problems[name] = str(error)
    hashes = dict(zip(found, hash_files(root / file for file in found.values()), strict=True))
    # Each is decoded once in its life, so that a truncated one shows before any model runs.
    # What a version with fewer formats could not read is tried again.
    table = f"damage{len(FORMATS)}"
    damage = find_once(table, {hashes[name]: root / file for name, file in found.items()}, _damage)
    for name, file in found.items():
        if damage[hashes[name]]:
            manifest.problems[name] = damage[hashes[name]]
        else:
            manifest.files[name], manifest.hashes[name] = file, hashes[name]
    return manifest


def _damage(path: Path) -> str:
    try:
        open_picture(path)
    except BadPicture as error:
        return error.reason
    return ""
