"""Bringing a project up to date. Each step may be repeated, and params.yaml is written last."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ...corpus.atomic import replacing, write_text
from ...corpus.plugins import import_class
from ...models.settings import WHEN_ABSENT
from ...stages import layout
from ...stages.needs import needed_stages
from ...stages.params import VERSION, check_params
from ...stages.pipeline import pipeline
from ...stages.yaml_files import read_yaml, yaml_text
from .migration import MOVED, migrate_features, remove_migrated_files
from .presets import (
    edited_params,
    flatten,
    list_presets,
    missing_values,
    preset_values,
    shipped_values,
    with_caption_file,
)

log = logging.getLogger(__name__)

_LISTS = ("deps", "params", "outs", "metrics")
_HARD_LINKS = "reflink,hardlink,copy"
# What a params.yaml means by lacking a key, where that is not today's default.
_WHEN_ABSENT = {f"model.{key}": value for key, value in WHEN_ABSENT.items()} | {
    "train.adversarial_share": 1.0,
    "train.sparse_backward": 0.0,
}


def upgrade_project() -> None:
    version = dict(flatten(read_yaml(layout.PARAMS))).get("version", 1)
    text = _upgraded_params(version)
    if version == 1:
        migrate_features(check_params(YAML(typ="safe").load(text), layout.PARAMS))
    document = read_yaml(layout.PIPELINE, keep_comments=True)
    _merge_pipeline(document)
    _end_hard_links()
    texts = {layout.PIPELINE: yaml_text(document), layout.PARAMS: text}
    changed = [path for path, new in texts.items() if YAML(typ="safe").load(new) != read_yaml(path)]
    for path in changed:
        write_text(path, texts[path])
    remove_migrated_files()
    if changed:
        log.info("Upgraded %s. Run `dvc repro`, and commit.", " and ".join(map(str, changed)))
    else:
        log.info("The project is up to date.")


def _upgraded_params(version: object) -> str:
    changes, stored = missing_values(layout.PARAMS), dict(flatten(read_yaml(layout.PARAMS)))
    if stored.get("preset") in list_presets():  # So that a paper's preset stays as published.
        preset = preset_values(stored["preset"])
        changes = {key: preset.get(key, default) for key, default in changes.items()}
    changes |= {key: value for key, value in _WHEN_ABSENT.items() if key in changes}
    if _fusion_reads_every_stage(stored):  # A new stage would read the pictures again.
        changes |= {key: "none" for key in changes if key.endswith(".backend")}
    if version != 1:
        return edited_params(layout.PARAMS, changes)
    values = changes | stored
    changes |= {"version": VERSION, "preset_state.applied": values["preset"]}

    def needed(more: dict[str, Any]) -> list[str]:
        text = edited_params(layout.PARAMS, changes | more)
        return needed_stages(check_params(YAML(typ="safe").load(text), layout.PARAMS))

    # The presets of version 1 switched off what they did not need, and no preset would undo that.
    before, shipped = needed({}), shipped_values()
    for key in (key for key in shipped if key.endswith(".backend") and values[key] == "none"):
        default = with_caption_file({key: shipped[key]}, values)[key]
        if needed({key: default}) == before:
            changes[key] = default
    return edited_params(layout.PARAMS, changes)


def _fusion_reads_every_stage(values: Mapping[str, Any]) -> bool:
    fusion = str(values.get("model.fusion"))
    return ":" in fusion and getattr(import_class(fusion, "model.fusion"), "needs", None) is None


def _merge_pipeline(document: Any) -> None:
    """Adds what is missing, and renames what has moved. The user's own entries all stay."""
    stages, ours = document["stages"], pipeline()["stages"]
    for name, stage in stages.items():
        stage, wanted = stage.get("do", stage), ours.get(name, {})
        wanted = wanted.get("do", wanted)
        for kind in _LISTS:
            if entries := _merged(stage.get(kind, []), wanted.get(kind, [])):
                stage.setdefault(kind, [])[:] = entries
    for index, (name, stage) in enumerate(ours.items()):
        if name not in stages:
            stages.insert(min(index, len(stages)), name, stage)


def _merged(entries: Sequence[Any], wanted: Sequence[Any]) -> list[Any]:
    """An entry is a path or a key, perhaps with options. A successor keeps the user's options."""
    ours, merged = dict(map(_split, wanted)), {}
    for entry in entries:
        name, options = _split(entry)
        moved = MOVED.get(name, name)
        within = [path for path in ours if path == moved or path.startswith(f"{moved}/")]
        if not within and moved == name:
            merged[name] = entry
        for path in within or [moved] * (moved != name):
            both = {**options, **ours.get(path, {})} if isinstance(options, Mapping) else options
            merged[path] = (
                entry if (path, both) == (name, options) else {path: both} if both else path
            )
    result = list(merged.values())
    for index, entry in enumerate(wanted):
        if _split(entry)[0] not in merged:
            result.insert(index, entry)
    return result


def _split(entry: Any) -> tuple[str, Any]:
    name, options = next(iter(entry.items())) if isinstance(entry, Mapping) else (entry, None)
    return name, options or {}


def _end_hard_links() -> None:
    """Through a hard link, a copy onto an artifact would corrupt DVC's cache."""
    config = Path(".dvc/config")
    if config.is_file() and _HARD_LINKS in (text := config.read_text(encoding="utf-8")):
        for file in (*layout.ARTIFACTS.rglob("*"), layout.REPORT):
            if file.is_file() and file.stat().st_nlink > 1 and file.as_posix() not in MOVED:
                with replacing(file) as scratch:
                    shutil.copyfile(file, scratch)
        write_text(config, text.replace(_HARD_LINKS, "reflink,copy"))
