"""`sidelight ablate`: a paper's main row and ablations, over several seeds."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from ...corpus.errors import SidelightError
from ...corpus.hashing import digest, hash_path
from ...stages import layout
from ...stages.inputs import open_store
from ...stages.needs import needed_stages
from ...stages.params import load_params
from ...stages.pipeline import STAGES
from ...stages.yaml_files import read_yaml
from ...training.experiments import ablation_table, dvc, run_experiment
from ..project.presets import TEMPLATE, edited_params, flatten
from .options import comma_separated

# Without these features, some rows would be the main row under another name.
_NEEDED = {
    "deha": ("grids",),
    "vdain": ("vit", "captions", "region_captions", "caption_vectors"),
}


def run(
    paper: Literal["deha", "vdain"],
    seeds: Annotated[str, typer.Option(help="By default, VDAIN's five.")] = "1,56,3452,4477,1234",
) -> None:
    """Run a paper's main row and ablations as DVC experiments, and print its table."""

    numbers = comma_separated(seeds) or [""]
    if not all(seed.isdecimal() for seed in numbers):
        raise SidelightError(f"--seeds takes whole numbers, such as 1,2,3, not {seeds}.")
    print(run_ablations(paper, [int(seed) for seed in numbers]))


def run_ablations(paper: str, seeds: Sequence[int]) -> str:
    table = read_yaml(TEMPLATE / "presets" / "ablations" / f"{paper}.yaml")
    runs = {
        title: [table["base"] | row | {"train.seed": seed} for seed in dict.fromkeys(seeds)]
        for title, row in table["rows"].items()
    }
    for changes in (changes for seeded in runs.values() for changes in seeded):
        edited_params(layout.PARAMS, changes)  # Refuses an impossible row before any has run.
    dvc("repro", *STAGES[:-2])
    needed = needed_stages(load_params(layout.PARAMS))
    if empty := [name for name in _NEEDED[paper] if name not in needed or not open_store(name)]:
        raise SidelightError(
            f"This table needs features from {', '.join(empty)}, and the project has none. "
            f"Set corpus.images, and run `sidelight preset {paper}`."
        )
    # In each name, so that a run on other data, code or parameters is never taken for this one.
    sources, params = hash_path(layout.SOURCES), dict(flatten(read_yaml(layout.PARAMS)))
    results = {
        title: [
            run_experiment(
                f"{paper} {title} seed {changes['train.seed']} "
                + digest([sources, params | changes])[:8],
                changes,
            )
            for changes in seeded
        ]
        for title, seeded in runs.items()
    }
    return ablation_table(results)
