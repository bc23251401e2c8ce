"""SAGC's bank, from the training split alone."""

from ..features.bank_file import class_of, write_bank
from . import layout
from .inputs import load_split, open_store
from .needs import needed_stages
from .params import Params


def run(params: Params) -> None:
    grids, rows = open_store("grids") if "bank" in needed_stages(params) else None, set()
    if grids:
        posts, keys = load_split("train", grids)
        rows = {(*some, class_of(post)) for post, some in zip(posts, keys, strict=True) if some}
    write_bank(layout.BANK, sorted(rows), grids)
