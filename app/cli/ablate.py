"""`sidelight ablate`: a paper's main row and ablations, over several seeds."""

import sys
from typing import Literal

from ...corpus.errors import SidelightError
from ...evaluation.comparison import compare
from ...stages import layout
from ...stages.inputs import open_store
from ...stages.needs import needed_stages
from ...stages.params import load_params
from ...stages.pipeline import STAGES
from ...stages.yaml_files import read_yaml
from ...training.experiments import dvc
from ..output.comparison import render_comparison
from ..project.comparing import check_rows, run_rows
from ..project.presets import TEMPLATE
from .options import KeepWeights, Seeds, TableForm, seed_numbers

# Without these features, some rows would be the main row under another name.
_NEEDED = {
    "deha": ("grids",),
    "vdain": ("vit", "captions", "region_captions", "caption_vectors"),
}


def run(
    paper: Literal["deha", "vdain"],
    seeds: Seeds = "1,56,3452,4477,1234",
    form: TableForm = "markdown",
    keep_weights: KeepWeights = False,
) -> None:
    """Compare a paper's main row with its ablations. The default seeds are VDAIN's."""
    table, numbers = read_yaml(TEMPLATE / f"presets/ablations/{paper}.yaml"), seed_numbers(seeds)
    rows = {title: table["base"] | row for title, row in table["rows"].items()}
    check_rows(rows)
    dvc("repro", *STAGES[:-2])
    needed = needed_stages(load_params(layout.PARAMS))
    if empty := [name for name in _NEEDED[paper] if name not in needed or not open_store(name)]:
        raise SidelightError(
            f"This table needs features from {', '.join(empty)}, and the project has none. "
            f"Set corpus.images, and run `sidelight preset {paper}`."
        )
    runs = run_rows(rows, numbers, keep_weights=keep_weights)
    sys.stdout.buffer.write(render_comparison(compare(runs), form).encode())
