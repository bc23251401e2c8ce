"""SAGC's bank, from the training split alone."""

from ..features.bank import class_of, write_bank
from ..features.store import Store
from . import layout
from .inputs import load_split
from .params import Params


def run(params: Params) -> None:
    grids = Store(layout.features("grids"))
    posts, keys = load_split("train", grids if params.is_on("bank") else ())
    rows = {(key, class_of(post)) for post, key in zip(posts, keys, strict=True) if key}
    write_bank(layout.BANK, sorted(rows), grids)
