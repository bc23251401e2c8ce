"""Presets, which are differences from the shipped params.yaml, and edits to a project's own."""

import os
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ...corpus.atomic import write_text
from ...corpus.errors import SidelightError
from ...corpus.labelled import read_labelled
from ...corpus.post import Post
from ...corpus.readers import Reading
from ...corpus.settings import CorpusSettings, listed
from ...stages.params import Params, check_params, keys, load_params
from ...stages.yaml_files import read_yaml, yaml_text

# The checkout's root, or the files of it that a wheel ships.
_ROOT = Path(__file__).parents[2]
TEMPLATE = _ROOT if (_ROOT / "params.yaml").exists() else _ROOT / "template"
_SECTIONS = {key.rpartition(".")[0] for key in keys()}


def list_presets() -> dict[str, str]:
    """Each preset's name, and the comment that opens its file."""
    return {
        file.stem: file.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
        for file in sorted((TEMPLATE / "presets").glob("*.yaml"))
    }


def preset_values(name: str, *, relations: bool = False) -> dict[str, Any]:
    """What a preset changes, by dotted key. Some have other values for relations alone."""
    if name not in list_presets():
        raise SidelightError(f"There is no preset {name}. Use one of {', '.join(list_presets())}.")
    values = read_yaml(TEMPLATE / "presets" / f"{name}.yaml")
    for_relations = dict(flatten(values.pop("for_relations", {})))
    named = {"preset": name, "preset_state.applied": name}
    return dict(flatten(values)) | (for_relations if relations else {}) | named


def shipped_values() -> dict[str, Any]:
    """With the defaults of any feature that the file has no section for."""
    return dict(flatten(load_params(TEMPLATE / "params.yaml").model_dump()))


def corpus_posts(values: Mapping[str, Any], folder: Path, split: str = "train") -> list[Post]:
    """The labelled posts of those of the split's files that are on this machine."""
    names = (Path(str(name)).expanduser() for name in listed(values.get(f"corpus.{split}")))
    # The folder may not exist yet.
    files = [Path(os.path.normpath(folder.resolve() / name)) for name in names]
    tags, encoding = values.get("corpus.tags"), values.get("corpus.encoding")
    reading = Reading(
        tags=tags if isinstance(tags, list) else None, encoding=encoding and str(encoding)
    )
    return [post for file in files if file.is_file() for post in read_labelled(file, reading)]


def is_about_relations(values: Mapping[str, Any], posts: Sequence[Post]) -> bool:
    untyped = any(p.relations for p in posts) and not any(
        e.label for p in posts for e in p.entities
    )
    return untyped or values.get("corpus.name") == "mnre" or values.get("model.task") == "relations"


def with_caption_file(changes: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A project's caption file stands in for whichever captioner a preset names."""
    captions_on = {**values, **changes}.get("captions.backend") != "none"
    return changes | (
        {"captions.backend": "file"} if captions_on and values.get("captions.file") else {}
    )


def switch_preset(path: Path, name: str) -> dict[str, Any]:
    """Returns the values that changed."""
    changes, state = preset_changes(path, name)
    stored = changes | {f"preset_state.{part}": value for part, value in state.items()}
    write_text(path, edited_params(path, stored))
    return changes


def preset_changes(path: Path, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """What undoes the present preset and applies another, and the new `preset_state`.

    A value that the user chose stays, unless the new preset sets that very key. Then it is kept in
    `preset_state`, and comes back when that preset is left.
    """
    shipped = shipped_values()
    current: dict[str, Any] = (
        shipped | {"preset_state.applied": None} | dict(flatten(read_yaml(path)))
    )
    relations = is_about_relations(current, corpus_posts(current, path.parent))
    old = str(current["preset_state.applied"] or current["preset"])
    replaced, edits = (deepcopy(current[f"preset_state.{part}"]) for part in ("replaced", "edits"))

    def values_of(preset: str, relations: bool) -> dict[str, Any]:
        values = preset_values(preset, relations=relations)
        return {key: value for key, value in values.items() if not key.startswith("preset")}

    wanted, known = dict(current), old in list_presets()
    variants = [values_of(old, variant) for variant in (False, True)] if known else []
    for key in dict.fromkeys(key for values in variants for key in values):
        if any(
            current[key] == with_caption_file(values, current).get(key, ...) for values in variants
        ):
            wanted[key] = shipped[key]
        elif key in variants[relations]:
            edits.setdefault(old, {})[key] = current[key]
    wanted |= replaced
    edited, values = edits.pop(name, {}), values_of(name, relations)
    replaced = {
        key: wanted[key]
        for key in values
        if wanted[key] not in (shipped[key], edited.get(key, ...))
    }
    wanted = with_caption_file(wanted | values | edited, current) | {"preset": name}
    changes = {key: value for key, value in wanted.items() if current.get(key) != value}
    return changes, {"applied": name, "replaced": replaced, "edits": edits}


def missing_values(path: Path) -> dict[str, Any]:
    """The defaults of the parameters that the file lacks. DVC needs those that it tracks."""
    present = dict(flatten(read_yaml(path)))
    defaults = dict(
        flatten(Params.model_construct(corpus=CorpusSettings.model_construct()).model_dump())
    )
    return {key: value for key, value in defaults.items() if key not in present}


def edited_params(path: Path, changes: Mapping[str, Any]) -> str:
    """The file's text with some values changed and its comments kept. The result is checked."""
    document = read_yaml(path, keep_comments=True)
    for key, value in changes.items():
        *sections, leaf = key.split(".")
        parent = document
        for section in sections:
            parent = parent.setdefault(section, {})
            if not isinstance(parent, dict):
                raise SidelightError(f"{key} is not a parameter: {section} holds a single value.")
        parent[leaf] = value
    text = yaml_text(document)
    check_params(YAML(typ="safe").load(text), Path(path.name))
    return text


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts, whose values are YAML."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        try:
            if not equals:
                raise YAMLError
            value = YAML(typ="safe").load(value)
            if values.setdefault(key.strip(), value) != value:
                raise SidelightError(f"--set gives {key.strip()} two values. Keep one.")
        except YAMLError:
            raise SidelightError(
                f"--set takes KEY=VALUE in YAML, such as train.epochs=3, not {assignment}."
            ) from None
    return values


def flatten(values: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(values, Mapping):
        raise SidelightError("params.yaml must hold sections of keys. `sidelight init` makes one.")
    for name, value in values.items():
        key = f"{prefix}{name}"
        if key in _SECTIONS and isinstance(value, Mapping):
            yield from flatten(value, f"{key}.")
        else:
            yield key, value
