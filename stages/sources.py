"""Hash the user's files. Where they are absent, as for a teammate, their hashes are kept."""

import logging
from pathlib import Path

from ..corpus.atomic import write_text
from ..corpus.errors import SidelightError
from ..corpus.folder_manifest import FolderManifest, scan_pictures
from ..corpus.hashing import digest, hash_path
from ..corpus.labelled import read_labelled
from ..corpus.names import NameIndex
from ..corpus.paths import user_path
from ..corpus.pictures import folder_index
from ..corpus.plugins import plugin_files
from ..corpus.settings import SPLITS, CorpusSettings
from ..corpus.source_code import hash_sources
from ..features.encoders import check_encoder
from ..features.registry import BUILT_IN
from ..inference.hub import find_model
from . import layout
from .manifest import FileState, SourceManifest
from .needs import needed_stages
from .params import UPGRADE, Params
from .stamps import stamps
from .user_files import ReadHere, corpus_paths, start_folder
from .yaml_files import read_yaml

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    if not read_yaml(layout.PIPELINE)["stages"].keys() >= BUILT_IN.keys():
        raise SidelightError(UPGRADE)
    for left_by_a_kill in layout.ARTIFACTS.rglob(".*.????????.partial"):
        left_by_a_kill.unlink()
    here, needed = ReadHere.load(), set(needed_stages(params)) - {"thumbnails", "words", "bank"}
    pixels = any(params.feature(name).needs_pixels for name in needed)
    manifest = hash_user_files(params, corpus_paths(params.corpus, pictures=pixels), here)
    if start := params.train.start_from:
        if "train.start_from" not in manifest.files:
            find_model(start)
    elif "model.encoder" not in manifest.files or Path(params.model.encoder).expanduser().exists():
        check_encoder(params.model.encoder, prefix=params.model.prefix != "none")
    manifest.save(layout.SOURCE_MANIFEST)
    here.save()
    layout.PLUGINS.mkdir(exist_ok=True)  # `train` depends on it.
    for path, text in stamps(manifest, params).items():
        write_text(path, text)


def hash_user_files(params: Params, corpus: CorpusSettings, here: ReadHere) -> SourceManifest:
    """Writes nothing. `here` gains the files that are found."""
    before = (
        SourceManifest.load(layout.SOURCE_MANIFEST)
        if layout.SOURCE_MANIFEST.exists()
        else SourceManifest()
    )
    files: dict[str, FileState] = {}

    def note(key: str, setting: str, path: Path, *, needed: bool) -> None:
        last = before.files.get(key)
        if path.exists():
            files[key] = FileState(digest(setting), hash_path(path))
            here.settings[key] = digest(setting)
        elif last and last.setting == digest(setting):
            if needed:
                here.refuse_absent_file(key, setting, last.content)
            log.warning("%s (%s) is not here, so its hash stays as it was.", setting, key)
            files[key] = last
        elif needed:
            raise SidelightError(f"{key} is {setting}, which does not exist. Mend params.yaml.")

    for split in SPLITS:
        for key, file in corpus.files(split).items():
            setting = params.corpus.name or params.corpus.files(split)[key]
            note(key, setting, Path(file), needed=True)
    needed = needed_stages(params)
    for name in params.feature_names:
        feature = params.feature(name)
        for key in feature.paths:
            if (value := getattr(feature, key, None)) and key == "file":
                note(f"{name}.{key}", value, user_path(value), needed=name in needed)
            elif value:
                note(f"{name}.{key}", value, Path(value).expanduser(), needed=False)
    note(
        "model.encoder", params.model.encoder, Path(params.model.encoder).expanduser(), needed=False
    )
    if start := params.train.start_from:
        note("train.start_from", start, start_folder(start) or Path(start), needed=False)
    if params.model.plugin_module:
        code = hash_sources(plugin_files(params.model.fusion, "model.fusion"))
        files["model.fusion"] = FileState(digest(params.model.fusion), code)

    setting = params.corpus.images or params.corpus.name or ""
    same_folder = before.files.get("corpus.images") == FileState(digest(setting), "")
    if not (corpus.images or same_folder):
        return SourceManifest(files)
    files["corpus.images"] = FileState(digest(setting), "")
    return SourceManifest(
        files, _scan(corpus, before.pictures if same_folder else None, setting, here)
    )


def _scan(
    corpus: CorpusSettings, before: FolderManifest | None, setting: str, here: ReadHere
) -> FolderManifest:
    splits = [Path(file) for split in SPLITS for file in corpus.files(split).values()]
    if not all(split.exists() for split in splits):
        if before is None:
            raise SidelightError("A new corpus.images needs the corpus files. Put them back.")
        return before
    posts = (post for split in splits for post in read_labelled(split, corpus.reading()))
    names, folder = {name for post in posts for name in post.images}, Path(corpus.images or setting)
    manifest = scan_pictures(names, folder)
    if before and before.files and not manifest.files:
        here.refuse_absent_pictures(setting)
        log.warning("The pictures are not in %s, so their hashes stay as they were.", folder)
        return _as_before(names, before, folder)
    if not folder.is_dir():
        raise SidelightError(f"corpus.images is {folder}, which is no folder. Mend params.yaml.")
    if 4 * len(manifest.problems) > len(names):
        name, problem = next(iter(manifest.problems.items()))
        raise SidelightError(
            f"{len(manifest.problems)} of the {len(names)} pictures that the posts name are "
            f"missing or broken in {folder} ({name}: {problem.rstrip('.')}). It is probably "
            "the wrong folder: set corpus.images to the right one, or to null to do without pixels."
        )
    here.settings["corpus.images"] = digest(setting)
    return manifest


def _as_before(names: set[str], before: FolderManifest, folder: Path) -> FolderManifest:
    """Finds the names among the pictures that were hashed."""
    hashes = {file: before.hashes[name] for name, file in before.files.items()}
    known, failed, manifest = (
        folder_index(folder, hashes),
        NameIndex(before.problems),
        FolderManifest(),
    )
    for name in sorted(names):
        if name not in before.problems and (file := before.files.get(name) or known.find(name)):
            manifest.files[name], manifest.hashes[name] = file, hashes[file]
        elif earlier := failed.find(name):
            manifest.problems[name] = before.problems[earlier]
        else:
            raise SidelightError(
                f"A post names {name}, which was never read, and the pictures are not in {folder}. "
                "Put them there, or set corpus.images to their folder."
            )
    return manifest
