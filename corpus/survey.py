"""Which of a corpus's pictures are there, with their hashes, and which are missing or broken."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .errors import SidelightError
from .files import find_once, hash_files
from .pictures import BadPicture, PictureFolder, open_picture

MISSING = "it is missing"


@dataclass(frozen=True)
class Survey:
    """All by the name that posts use. `files` are paths within the picture folder."""

    files: dict[str, str] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)

    @property
    def missing(self) -> list[str]:
        return [name for name, problem in self.problems.items() if problem == MISSING]


def survey_pictures(names: Iterable[str], root: Path) -> Survey:
    folder = PictureFolder(root)
    survey, found = Survey(), {}
    for name in sorted(set(names)):
        try:
            if file := folder.find(name):
                found[name] = file
            else:
                survey.problems[name] = MISSING
        except SidelightError as error:
            survey.problems[name] = str(error)
    hashes = dict(zip(found, hash_files(root / file for file in found.values()), strict=True))
    # Each is decoded once in its life, so that a truncated one shows before any model runs.
    damage = find_once("damage", {hashes[n]: root / file for n, file in found.items()}, _damage)
    for name, file in found.items():
        if damage[hashes[name]]:
            survey.problems[name] = damage[hashes[name]]
        else:
            survey.files[name], survey.hashes[name] = file, hashes[name]
    return survey


def _damage(path: Path) -> str:
    try:
        open_picture(path)
    except BadPicture as error:
        return error.reason
    return ""
