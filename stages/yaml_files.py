"""Reading and writing a project's YAML files."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ..corpus.errors import SidelightError


def read_yaml(path: Path, *, keep_comments: bool = False) -> Any:
    try:
        return YAML(typ="rt" if keep_comments else "safe").load(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        raise SidelightError(
            f"There is no {path} here. Go to a project's folder, or make one with `sidelight init`."
        ) from None
    except (YAMLError, UnicodeDecodeError) as error:
        mark = getattr(error, "problem_mark", None)
        location = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or error
        raise SidelightError(f"{location}: this is not YAML in UTF-8 ({problem}).") from None


def yaml_text(document: Any) -> str:
    """With the comments that it was read with."""
    writer, text = YAML(), io.StringIO()
    writer.width = 4096
    writer.indent(sequence=4, offset=2)
    writer.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    writer.dump(document, text)
    return text.getvalue()
