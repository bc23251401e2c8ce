"""Files of ready-made captions: `name.jpg :caption`, or the name, a tab and the caption."""

import re
from pathlib import Path

from .errors import SidelightError
from .names import NameIndex
from .readers.lines import numbered_lines, open_binary


class CaptionFile:
    def __init__(self, path: Path) -> None:
        self._captions: dict[str, str] = {}
        with open_binary(path) as file:
            lines = [line for line in numbered_lines(file, path) if line.text.strip()]
        for line in lines:
            parts = [part.strip() for part in re.split(r"\t| :", line.text, maxsplit=1)]
            location = f"{path}, line {line.number}"
            if len(parts) != 2:
                raise SidelightError(
                    f"{location}: expected `name.jpg :caption`, or a name, a tab and a caption."
                )
            name, caption = parts
            if self._captions.setdefault(name, caption) != caption:
                raise SidelightError(f"{location}: {name} has a second caption. Keep one.")
        self._index = NameIndex(self._captions)

    def find(self, name: str) -> str:
        """The picture's caption, which is empty if it has none."""
        found = self._index.find(name)
        return "" if found is None else self._captions[found]
