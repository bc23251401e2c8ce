"""Index the user's files. Where they are absent, as for a teammate, the index keeps what it had."""

import logging
from pathlib import Path

from ..corpus.errors import SidelightError
from ..corpus.files import digest, hash_path
from ..corpus.labelled import read_labelled
from ..corpus.names import NameIndex
from ..corpus.pictures import folder_index
from ..corpus.settings import SPLITS, CorpusSettings
from ..corpus.survey import Survey, survey_pictures
from ..features.encoders import check_encoder
from ..models.outside import module_sources
from . import layout
from .index import Index, Seen
from .params import Params
from .stamps import OWN_FILES, write_stamps
from .user_files import ReadHere, corpus_paths, user_path

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    for left_by_a_kill in layout.ARTIFACTS.rglob(".*.????????.partial"):
        left_by_a_kill.unlink()
    here = ReadHere.load()
    index = index_files(params, corpus_paths(params.corpus, pictures=_wants_pixels(params)), here)
    if "model.encoder" not in index.files or Path(params.model.encoder).expanduser().exists():
        check_encoder(params.model.encoder)
    index.save(layout.INDEX)
    here.save()
    write_stamps(index)


def index_files(params: Params, corpus: CorpusSettings, here: ReadHere) -> Index:
    """Writes nothing. `here` gains the files that are found."""
    before = Index.load(layout.INDEX) if layout.INDEX.exists() else Index()
    files: dict[str, Seen] = {}

    def note(key: str, setting: str, path: Path, *, needed: bool) -> None:
        last = before.files.get(key)
        if path.exists():
            files[key] = Seen(digest(setting), hash_path(path))
            here.settings[key] = digest(setting)
        elif last and last.setting == digest(setting):
            if needed:
                here.refuse_absent_file(key, setting, last.content)
            log.warning("%s (%s) is not here, so its index stays as it was.", setting, key)
            files[key] = last
        elif needed:
            raise SidelightError(f"{key} is {setting}, which does not exist. Mend params.yaml.")

    for key in dict.fromkeys(key for keys in OWN_FILES.values() for key in keys):
        section, name = key.split(".")
        value = getattr(getattr(params, section), name)
        if section == "corpus":
            if file := getattr(corpus, name):
                note(
                    key, params.corpus.name or getattr(params.corpus, name), Path(file), needed=True
                )
        elif key == "model.fusion":
            if params.model.outside_module:
                files[key] = Seen(digest(value), digest(module_sources(value, key)))
        elif key == "captions.file":
            if params.captions.backend == "file":
                note(key, value, user_path(value), needed=True)
        elif value and (section == "model" or params.is_on(section)):
            note(key, value, Path(value).expanduser(), needed=False)

    setting = params.corpus.images or params.corpus.name or ""
    same_folder = before.files.get("corpus.images") == Seen(digest(setting), "")
    if not (corpus.images or same_folder):
        return Index(files)
    files["corpus.images"] = Seen(digest(setting), "")
    return Index(files, _survey(corpus, before.pictures if same_folder else None, setting, here))


def _wants_pixels(params: Params) -> bool:
    captioned = params.captions.backend not in ("none", "file")
    return captioned or any(map(params.is_on, ["regions", "grids", "vit"]))


def _survey(corpus: CorpusSettings, before: Survey | None, setting: str, here: ReadHere) -> Survey:
    splits = [Path(file) for split in SPLITS if (file := getattr(corpus, split))]
    if not all(split.exists() for split in splits):
        if before is None:
            raise SidelightError("A new corpus.images needs the corpus files. Put them back.")
        return before
    posts = (post for split in splits for post in read_labelled(split, corpus.reading()))
    names, folder = {post.image for post in posts if post.image}, Path(corpus.images or setting)
    survey = survey_pictures(names, folder)
    if before and before.files and not survey.files:
        here.refuse_absent_pictures(setting)
        log.warning("The pictures are not in %s, so their index stays as it was.", folder)
        return _as_indexed(names, before, folder)
    if not folder.is_dir():
        raise SidelightError(f"corpus.images is {folder}, which is no folder. Mend params.yaml.")
    if 4 * len(survey.problems) > len(names):
        name, problem = next(iter(survey.problems.items()))
        raise SidelightError(
            f"{len(survey.problems)} of the {len(names)} pictures that the posts name are missing "
            f"or broken in {folder} ({name}: {problem.rstrip('.')}). It is probably the wrong "
            "folder: set corpus.images to the right one, or to null to do without pixels."
        )
    here.settings["corpus.images"] = digest(setting)
    return survey


def _as_indexed(names: set[str], before: Survey, folder: Path) -> Survey:
    """Finds the names among the pictures that were indexed."""
    hashes = {file: before.hashes[name] for name, file in before.files.items()}
    known, failed, survey = folder_index(folder, hashes), NameIndex(before.problems), Survey()
    for name in sorted(names):
        if name not in before.problems and (file := before.files.get(name) or known.find(name)):
            survey.files[name], survey.hashes[name] = file, hashes[file]
        elif earlier := failed.find(name):
            survey.problems[name] = before.problems[earlier]
        else:
            raise SidelightError(
                f"A post names {name}, which was never read, and the pictures are not in {folder}. "
                "Put them there, or set corpus.images to their folder."
            )
    return survey
