"""Presets, which are differences from the shipped params.yaml, and edits to a project's own."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ..corpus.errors import SidelightError
from ..corpus.files import write_text
from ..stages.params import check_params, keys, read_yaml

# The checkout's root, or the files of it that a wheel ships.
_ROOT = Path(__file__).parents[1]
TEMPLATE = _ROOT if (_ROOT / "dvc.yaml").exists() else _ROOT / "template"
_SECTIONS = {key.rpartition(".")[0] for key in keys()}


def list_presets() -> dict[str, str]:
    """Each preset's name, and the comment that opens its file."""
    return {
        file.stem: file.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
        for file in sorted((TEMPLATE / "presets").glob("*.yaml"))
    }


def preset_values(name: str) -> dict[str, Any]:
    """What a preset changes, by dotted key."""
    if name not in list_presets():
        raise SidelightError(f"There is no preset {name}. Use one of {', '.join(list_presets())}.")
    return dict(flatten(read_yaml(TEMPLATE / "presets" / f"{name}.yaml"))) | {"preset": name}


def shipped_values() -> dict[str, Any]:
    return dict(flatten(read_yaml(TEMPLATE / "params.yaml")))


def switch_preset(path: Path, name: str) -> dict[str, Any]:
    """Undo the present preset and apply another. Returns the values that changed.

    A value that the user chose stays, unless the new preset sets that very key.
    """
    current, shipped, new = dict(flatten(read_yaml(path))), shipped_values(), preset_values(name)
    old = preset_values(current["preset"]) if current.get("preset") in list_presets() else {}
    wanted = {key: shipped[key] for key, value in old.items() if current.get(key) == value} | new
    backend = wanted.get("captions.backend", current.get("captions.backend"))
    if current.get("captions.file") and backend != "none":
        wanted["captions.backend"] = "file"
    changes = {key: value for key, value in wanted.items() if current.get(key) != value}
    write_text(path, edited_params(path, changes))
    return changes


def edited_params(path: Path, changes: Mapping[str, Any]) -> str:
    """The file's text with some values changed and its comments kept. The result is checked."""
    document = read_yaml(path, keep_comments=True)
    for key, value in changes.items():
        *sections, leaf = key.split(".")
        place = document
        for section in sections:
            place = place.setdefault(section, {})
            if not isinstance(place, dict):
                raise SidelightError(f"{key} is not a parameter: {section} holds a single value.")
        place[leaf] = value
    writer, text = YAML(), io.StringIO()
    writer.width = 4096
    writer.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    writer.dump(document, text)
    check_params(YAML(typ="safe").load(text.getvalue()), Path(path.name))
    return text.getvalue()


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts, whose values are YAML."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        try:
            if not equals:
                raise YAMLError
            values[key.strip()] = YAML(typ="safe").load(value)
        except YAMLError:
            raise SidelightError(
                f"--set takes KEY=VALUE with a YAML value, such as train.epochs=3, not {assignment}."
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
