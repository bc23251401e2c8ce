"""What a finished project's metrics leave out, as JSON. It is run on that project's code."""

import json
import sys
from pathlib import Path
from typing import Any

from sidelight.corpus.readers import read_posts
from sidelight.stages import layout

from .mistakes import count_mistakes
from .shortcut import f1_with_shortcut


def analyse(project: Path) -> dict[str, Any]:
    train, dev, test = (
        read_posts(project / layout.posts(split)) for split in ("train", "dev", "test")
    )
    predicted = read_posts(project / layout.PREDICTIONS / "dev.jsonl")
    analysis: dict[str, Any] = {"dev_mistakes": count_mistakes(train, dev, predicted)}
    if any(post.relations for post in test):
        analysis["test_f1_with_shortcut"] = f1_with_shortcut(project / layout.MODEL, train, test)
    return analysis


if __name__ == "__main__":
    print(json.dumps(analyse(Path(sys.argv[1]))))
