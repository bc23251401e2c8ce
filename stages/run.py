"""Running a stage by its name."""

from importlib import import_module

from ..corpus.errors import SidelightError
from ..features.extractors import EXTRACTORS
from . import layout
from .params import load_params

STAGES = ("sources", "prepare", *EXTRACTORS, "words", "bank", "train", "evaluate")


def run_stage(name: str) -> None:
    if name not in STAGES:
        raise SidelightError(f"There is no stage {name}. The stages are {', '.join(STAGES)}.")
    import_module(f".{name}", __package__).run(load_params(layout.PARAMS))
