"""Index the user's files. Where they are absent, as for a teammate, the index keeps what it had."""

import logging
from pathlib import Path

from ..corpus.benchmarks import locate
from ..corpus.errors import SidelightError
from ..corpus.files import digest, hash_path
from ..corpus.readers import Reading, read_posts
from ..corpus.settings import SPLITS, CorpusSettings
from ..corpus.survey import Survey, survey_pictures
from ..models.outside import module_file
from . import layout
from .index import Index, Seen
from .params import Params
from .stamps import OWN_FILES, write_stamps

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    for left_by_a_kill in layout.ARTIFACTS.rglob(".*.partial"):
        left_by_a_kill.unlink()
    before = Index.load(layout.INDEX) if layout.INDEX.exists() else Index()
    corpus = locate(params.corpus, pictures=_wants_pixels(params))
    files: dict[str, Seen] = {}

    def note(key: str, setting: str, path: Path | None, *, needed: bool) -> None:
        last = before.files.get(key)
        if path and path.exists():
            files[key] = Seen(digest(setting), hash_path(path))
        elif last and last.setting == digest(setting):
            log.warning("%s (%s) is not here, so its index stays as it was.", setting, key)
            files[key] = last
        elif needed:
            raise SidelightError(f"{key} is {setting}, which does not exist. Mend params.yaml.")

    for key in dict.fromkeys(key for keys in OWN_FILES.values() for key in keys):
        section, name = key.split(".")
        value = getattr(getattr(params, section), name)
        if section == "corpus":
            if file := getattr(corpus, name):
                note(key, params.corpus.name or file, Path(file), needed=True)
        elif key == "model.fusion":
            if module := params.model.outside_module:
                note(key, value, module_file(module), needed=True)
        elif value and (section == "model" or params.is_on(section)):
            note(key, value, Path(value).expanduser(), needed=key == "captions.file")

    pictures = Survey()
    if corpus.images:
        files["corpus.images"] = Seen(digest(params.corpus.images or params.corpus.name), "")
        same_folder = before.files.get("corpus.images") == files["corpus.images"]
        pictures = _survey(corpus, before.pictures if same_folder else None)
    index = Index(files, pictures)
    index.save(layout.INDEX)
    write_stamps(index)


def _wants_pixels(params: Params) -> bool:
    captioned = params.captions.backend not in ("none", "file")
    return captioned or any(map(params.is_on, ["regions", "grids", "vit"]))


def _survey(corpus: CorpusSettings, before: Survey | None) -> Survey:
    folder = Path(corpus.images or "")
    splits = [Path(file) for split in SPLITS if (file := getattr(corpus, split))]
    if not all(split.exists() for split in splits):
        if before is None:
            raise SidelightError("A new corpus.images needs the corpus files. Put them back.")
        return before
    reading = Reading(tags=corpus.tags)
    names = {post.image for split in splits for post in read_posts(split, reading) if post.image}
    survey = survey_pictures(names, folder)
    if before and before.files and not survey.files:
        log.warning("The pictures are not in %s, so their index stays as it was.", folder)
        return before
    if not folder.is_dir():
        raise SidelightError(f"corpus.images is {folder}, which is no folder. Mend params.yaml.")
    if 4 * len(survey.missing) > len(names):
        raise SidelightError(
            f"{len(survey.missing)} of the {len(names)} pictures that the posts name, such as "
            f"{survey.missing[0]}, are not in {folder}. It is probably the wrong folder: set "
            "corpus.images to the right one, or to null to do without pixels."
        )
    return survey
