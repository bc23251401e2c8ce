"""The index that `sources` writes: what the user's files held when they were last seen."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..corpus.errors import SidelightError
from ..corpus.files import read_versioned, write_json
from ..corpus.survey import Survey
from . import layout

VERSION = 1


@dataclass(frozen=True)
class Seen:
    """`setting` is the hash of the parameter's value, so that the index holds no path."""

    setting: str
    content: str


@dataclass(frozen=True)
class Index:
    """`files` goes by parameter, such as `corpus.train`."""

    files: dict[str, Seen] = field(default_factory=dict)
    pictures: Survey = field(default_factory=Survey)

    def save(self, path: Path) -> None:
        write_json(path, {"version": VERSION, **asdict(self)})

    @classmethod
    def load(cls, path: Path) -> "Index":
        stored = read_versioned(path, VERSION, f"Delete {path.parent} and run `dvc repro`.")
        files = {key: Seen(**seen) for key, seen in stored["files"].items()}
        return cls(files, Survey(**stored["pictures"]))


def refuse_absent_folder(key: str, name: str) -> None:
    """`weights/detr` is also a hub's name, and a teammate must not be given a stranger's model."""
    if key in Index.load(layout.INDEX).files and not Path(name).expanduser().exists():
        raise SidelightError(
            f"{key} is the folder {name}, which is not here. Copy it from its owner."
        )
