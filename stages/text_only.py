"""The scores of the project's last text-only run, which a run with pictures is set against."""

import json

from ..corpus.atomic import write_text
from ..corpus.hashing import digest, hash_file
from ..corpus.settings import SPLITS
from ..corpus.versions import read_versioned
from ..evaluation.scores import Counts
from . import layout
from .params import Params

VERSION = 1
# By split, and then by task.
SplitCounts = dict[str, dict[str, Counts]]
_MODEL_KEYS = {"encoder", "task", "relation_head", "relation_reach", "window", "dropout"}


def exchange_text_only(params: Params, counts: SplitCounts) -> SplitCounts:
    """A text-only run leaves its `counts`. Any other gets those of one that is like it, if any."""
    train = params.train.model_dump(exclude={"device", "cuda_graphs", "picture_dropout"})
    posts = [hash_file(layout.posts(split)) for split in SPLITS]
    run = digest([posts, params.model.model_dump(include=_MODEL_KEYS), train])
    is_text_only = not (params.model.needs or params.model.plugin_module)
    if is_text_only or not layout.TEXT_ONLY.exists():  # DVC needs each output to exist.
        stored = {"run": run, "counts": counts} if is_text_only else {"run": None}
        write_text(layout.TEXT_ONLY, json.dumps({"version": VERSION, **stored}) + "\n")
        return {}
    stored = read_versioned(layout.TEXT_ONLY, VERSION, "Delete it.")
    return stored["counts"] if stored["run"] == run else {}
