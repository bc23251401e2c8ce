"""The manifest that `sources` writes: what the user's files held when they were last seen."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..corpus.atomic import write_json
from ..corpus.errors import SidelightError
from ..corpus.folder_manifest import FolderManifest
from ..corpus.versions import read_versioned
from . import layout

VERSION = 1


@dataclass(frozen=True)
class FileState:
    """`setting` is the hash of the parameter's value, so that the manifest holds no path."""

    setting: str
    content: str


@dataclass(frozen=True)
class SourceManifest:
    """`files` goes by parameter, such as `corpus.train`."""

    files: dict[str, FileState] = field(default_factory=dict)
    pictures: FolderManifest = field(default_factory=FolderManifest)

    def save(self, path: Path) -> None:
        write_json(path, {"version": VERSION, **asdict(self)})

    @classmethod
    def load(cls, path: Path) -> "SourceManifest":
        stored = read_versioned(path, VERSION, f"Delete {path.parent} and run `dvc repro`.")
        files = {key: FileState(**state) for key, state in stored["files"].items()}
        return cls(files, FolderManifest(**stored["pictures"]))


def refuse_absent_folder(key: str, name: str) -> None:
    """`weights/detr` is also a hub's name, and a teammate must not be given a stranger's model."""
    if (
        key in SourceManifest.load(layout.SOURCE_MANIFEST).files
        and not Path(name).expanduser().exists()
    ):
        raise SidelightError(
            f"{key} is the folder {name}, which is not here. Copy it from its owner."
        )
