"""Running a stage by its name."""

import os
import time
from importlib import import_module
from pathlib import Path

from ..corpus.atomic import write_text
from ..corpus.errors import SidelightError
from . import layout
from .params import load_params
from .pipeline import STAGES

# The variable through which `sidelight compare` asks how long training takes.
SECONDS_FILE = "SIDELIGHT_SECONDS_FILE"


def run_stage(name: str) -> None:
    params = load_params(layout.PARAMS)
    if name in params.feature_names:
        from .extraction import run

        run(name, params)
    elif name in STAGES:
        start = time.monotonic()
        import_module(f".{name}", __package__).run(params)
        # No output may hold it, since equal inputs must give equal bytes.
        if name == "train" and (file := os.environ.get(SECONDS_FILE)):
            write_text(Path(file), f"{time.monotonic() - start:.1f}\n")
    else:
        raise SidelightError(f"There is no stage {name}. The stages are {', '.join(STAGES)}.")
