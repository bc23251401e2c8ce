"""Making a git and DVC project in a folder of its own."""

import logging
import math
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import regex

from ...corpus.benchmarks import descriptions_of
from ...corpus.errors import SidelightError
from ...corpus.paths import portable_path
from ...corpus.post import Post
from ...corpus.recipes import BENCHMARKS
from ...corpus.settings import SPLITS
from ...features.encoders import check_encoder
from ...stages.pipeline import pipeline
from ...stages.yaml_files import yaml_text
from .presets import (
    TEMPLATE,
    corpus_posts,
    edited_params,
    is_about_relations,
    missing_values,
    preset_values,
    shipped_values,
    with_caption_file,
)

log = logging.getLogger(__name__)

_APPENDED = {
    # An experiment gets the project's features and splits only if git tracks this file.
    "dvc.lock": "schema: '2.0'\nstages: {}\n",
    ".gitignore": "/artifacts/\n/report/\n/.venv/\n__pycache__/\n",
    ".dvcignore": ".venv/\n__pycache__/\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
}
_DESCRIPTIONS = "descriptions.tsv"
_MULTILINGUAL = {
    f"FacebookAI/roberta-{size}": f"FacebookAI/xlm-roberta-{size}" for size in ("base", "large")
}
# Fine-tuning needs about this many updates, however small the corpus is.
_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 200, 3, 20
# On fewer dev posts, chance often favours an epoch that has not learnt the rare types yet.
_STEADY_DEV = 200


def init_project(
    folder: Path,
    *,
    preset: str | None = None,
    files: Mapping[str, Path | list[Path]] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> None:
    """`files` maps parameters such as `corpus.train` to paths. With no corpus, uses the sample."""
    files, overrides = files or {}, overrides or {}
    taken = [
        name for name in ("params.yaml", "dvc.yaml", "dvc.lock", ".dvc") if (folder / name).exists()
    ]
    if taken or folder.is_file():
        raise SidelightError(
            f"{folder.joinpath(*taken[:1])} exists already. Choose another folder for the project."
        )
    if not shutil.which("git"):
        raise SidelightError("DVC needs git, which is not on PATH. Install git.")
    if twice := sorted(files.keys() & overrides.keys()):
        raise SidelightError(f"{twice[0]} is given by its option and by --set. Keep one.")
    chosen = {key: _reference(path, folder) for key, path in files.items()} | dict(overrides)
    on_sample = not (chosen.get("corpus.train") or chosen.get("corpus.name"))
    if on_sample and any(key.startswith("corpus.") for key in files):
        raise SidelightError("--dev, --test and --images need --train, the training file.")
    if on_sample and (folder / "sample").exists():
        raise SidelightError(f"{folder / 'sample'} exists already. Choose another folder.")

    values = missing_values(TEMPLATE / "params.yaml")
    values |= {} if on_sample else {f"corpus.{key}": None for key in (*SPLITS, "images")}
    posts, dev, _ = [corpus_posts(chosen, folder, split) for split in SPLITS]
    descriptions = None
    if (name := chosen.get("corpus.name")) in tuple(BENCHMARKS) and "captions.file" not in chosen:
        descriptions = descriptions_of(str(name))
        chosen |= {"captions.file": _DESCRIPTIONS} if descriptions else {}
    if not preset:
        preset = _fitting_preset(chosen, on_sample)
        if preset == "fast" and chosen.get("captions.file"):  # They cost nothing more.
            values["model.context"] = ["captions"]
    changes = preset_values(preset, relations=is_about_relations(chosen, posts))
    values |= with_caption_file(changes, chosen) | chosen
    edited_params(TEMPLATE / "params.yaml", values)  # Checks the values that are read next.
    encoder = (shipped_values() | values)["model.encoder"]
    if "model.encoder" not in chosen and encoder in _MULTILINGUAL and _is_not_latin(posts):
        encoder = values["model.encoder"] = _MULTILINGUAL[encoder]
        log.info("The posts are not in the Latin script, so the encoder is %s.", encoder)
    if not chosen.get("train.start_from"):
        check_encoder(encoder, folder, prefix=(shipped_values() | values)["model.prefix"] != "none")
    if not on_sample and "train.epochs" not in chosen:
        enough = _enough_epochs(len(posts), (shipped_values() | values)["train.batch_size"])
        # Not in best.yaml, where it would cut a small corpus's epochs on a switch of presets.
        fewest = _FEWEST_EPOCHS + (preset == "best")
        values["train.epochs"] = max(values.get("train.epochs", fewest), enough)
    if 0 < (len(dev) or len(posts) / 10) < _STEADY_DEV and not preset.endswith("-paper"):
        epochs = (shipped_values() | values)["train.epochs"]
        values["train.keep_from"] = chosen.get("train.keep_from", epochs - epochs // 4)
    params = edited_params(TEMPLATE / "params.yaml", values)

    (folder / ".dvc").mkdir(parents=True)
    (folder / "params.yaml").write_text(params, encoding="utf-8")
    (folder / "dvc.yaml").write_text(yaml_text(pipeline()), encoding="utf-8")
    shutil.copyfile(TEMPLATE / ".dvc/config", folder / ".dvc/config")
    for name, lines in _APPENDED.items():
        with (folder / name).open("a", encoding="utf-8") as file:
            file.write("\n" * bool(file.tell()) + lines)
    if descriptions:
        (folder / _DESCRIPTIONS).write_text(descriptions, encoding="utf-8")
    if on_sample:
        shutil.copytree(TEMPLATE / "sample", folder / "sample", copy_function=shutil.copyfile)
    _commit(folder, ["params.yaml", "dvc.yaml", ".dvc/config", *_APPENDED, *["sample"] * on_sample])
    log.info("Made %s with the preset %s. Run `dvc repro` there.", folder, values["preset"])


def _reference(path: Path | list[Path], folder: Path) -> Any:
    if isinstance(path, list):
        references = [_reference(one, folder) for one in path]
        return references if len(references) > 1 else references[0]
    if not path.exists():
        raise SidelightError(f"{path} does not exist. Check the path.")
    return portable_path(path, folder)


def _is_not_latin(posts: Sequence[Post]) -> bool:
    text = "".join(post.text[:200] for post in posts[:2000])
    return 2 * len(regex.findall(r"\p{Latin}", text)) < len(regex.findall(r"\p{L}", text))


def _fitting_preset(chosen: Mapping[str, Any], on_sample: bool) -> str:
    if on_sample:
        return "both"
    benchmark = BENCHMARKS.get(str(chosen.get("corpus.name")))
    downloads = benchmark and benchmark.pictures and not benchmark.descriptions
    if chosen.get("corpus.images") or downloads:
        return "fast"
    return "context" if chosen.get("captions.file") else "text"


def _enough_epochs(posts: int, batch_size: int) -> int:
    """A benchmark, whose posts are not here yet, is large."""
    return min(_MOST_EPOCHS, math.ceil(_STEPS / math.ceil(posts / batch_size))) if posts else 0


def _commit(folder: Path, paths: list[str]) -> None:
    """DVC experiments need a first commit."""

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)

    known = git("var", "GIT_COMMITTER_IDENT").returncode == 0
    identity = (
        [] if known else ["-c", "user.name=Sidelight", "-c", "user.email=sidelight@localhost"]
    )
    for arguments in (
        ["init"],
        ["add", "--force", "--", *paths],
        [*identity, "commit", "-m", "Start a Sidelight project", "--", *paths],
    ):
        if (result := git(*arguments)).returncode:
            raise SidelightError(
                f"The project's files are in {folder}, but git failed: {result.stderr.strip()} "
                "Commit them yourself."
            )
