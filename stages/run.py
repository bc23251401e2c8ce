"""Running a stage by its name."""

from importlib import import_module

from ..corpus.errors import SidelightError
from . import layout
from .params import load_params
from .pipeline import STAGES


def run_stage(name: str) -> None:
    params = load_params(layout.PARAMS)
    if name in params.feature_names:
        from .extraction import run

        run(name, params)
    elif name in STAGES:
        import_module(f".{name}", __package__).run(params)
    else:
        raise SidelightError(f"There is no stage {name}. The stages are {', '.join(STAGES)}.")
