"""Where the files that params.yaml names are, and whether one may be absent."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..corpus.atomic import write_json
from ..corpus.benchmarks import locate
from ..corpus.errors import SidelightError
from ..corpus.hashing import digest, hash_path
from ..corpus.paths import user_path
from ..corpus.settings import SPLITS, CorpusSettings
from . import layout


def corpus_paths(settings: CorpusSettings, *, pictures: bool = False) -> CorpusSettings:
    """A benchmark is downloaded first, with `pictures` those too."""
    corpus = locate(settings, pictures=pictures)
    paths: dict[str, Any] = {
        split: [str(user_path(file)) for file in corpus.files(split).values()] for split in SPLITS
    }
    paths["images"] = corpus.images and str(user_path(corpus.images))
    return corpus.model_copy(update=paths)


def start_folder(name: str) -> Path | None:
    """The folder that `train.start_from` names, if it is one."""
    folder = user_path(name)
    # DVC deletes a stage's outputs before it runs the stage.
    if any(
        folder.resolve() == own.resolve() for own in (layout.MODEL, user_path(str(layout.MODEL)))
    ):
        raise SidelightError(
            f"train.start_from is {name}, which training replaces. Copy that folder, and name the "
            "copy."
        )
    return folder if folder.is_dir() else None


@dataclass(frozen=True)
class ReadHere:
    """Which files this copy of the project has had. It is never pushed, so a teammate's is empty.

    `settings` has the hash of each one's parameter, and `project` that of the project's path.
    """

    project: str
    settings: dict[str, str]

    @classmethod
    def load(cls) -> "ReadHere":
        try:
            return cls(**json.loads(layout.READ_HERE.read_bytes()))
        except FileNotFoundError:
            return cls(digest(str(Path.cwd())), {})

    def save(self) -> None:
        write_json(layout.READ_HERE, vars(self) | {"project": digest(str(Path.cwd()))})

    def refuse_absent_file(self, key: str, setting: str, content: str) -> None:
        """Raises if anything shows that the user means it to be read. `content` is its old hash."""
        parts = Path(setting).parts
        for near in (Path(up, *parts[n:]) for n in range(len(parts)) for up in (".", "..")):
            if near.is_file() and hash_path(near) != content:
                raise SidelightError(
                    f"{key} is {setting}, which is not there, but {near} is. If that is the file, "
                    f"set {key} to it in params.yaml. If not, rename it."
                )
        self._refuse_if_read(key, setting)

    def refuse_absent_pictures(self, setting: str) -> None:
        """Their owner may put them away once they are read. Losing them in a move is not that."""
        if self.project != digest(str(Path.cwd())):
            self._refuse_if_read("corpus.images", setting)

    def _refuse_if_read(self, key: str, setting: str) -> None:
        if self.settings.get(key) == digest(setting):
            raise SidelightError(
                f"{key} is {setting}, which is no longer there. Put it back, or mend params.yaml. "
                f"To go on without it, as a teammate does, delete {layout.READ_HERE}."
            )
