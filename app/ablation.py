"""A paper's main row and ablations, over several seeds, on the project in this folder."""

from collections.abc import Sequence

from ..corpus.errors import SidelightError
from ..corpus.files import digest, hash_path
from ..features.visuals import FeatureFiles
from ..stages import layout
from ..stages.params import read_yaml
from ..training.experiments import ablation_table, dvc, run_experiment
from .presets import TEMPLATE, edited_params, flatten

_BEFORE_TRAINING = ("thumbnails", "caption_vectors", "vit", "words", "bank")
# Without these features, some rows would be the main row under another name.
_NEEDED = {
    "deha": ("grids",),
    "vdain": ("vit", "captions", "region_captions", "caption_vectors"),
}


def run_ablations(paper: str, seeds: Sequence[int]) -> str:
    table = read_yaml(TEMPLATE / "presets" / "ablations" / f"{paper}.yaml")
    runs = {
        title: [table["base"] | row | {"train.seed": seed} for seed in dict.fromkeys(seeds)]
        for title, row in table["rows"].items()
    }
    for changes in (changes for own in runs.values() for changes in own):
        edited_params(layout.PARAMS, changes)  # Refuses an impossible row before any has run.
    dvc("repro", *_BEFORE_TRAINING)
    filled = FeatureFiles(layout.ARTIFACTS, _NEEDED[paper]).stores
    if empty := [stage for stage in _NEEDED[paper] if stage not in filled]:
        raise SidelightError(
            f"This table needs features from {', '.join(empty)}, and the project has none. "
            f"Set corpus.images, and run `sidelight preset {paper}`."
        )
    # In each name, so that a run on other data, code or parameters is never taken for this one.
    sources, params = hash_path(layout.SOURCES), dict(flatten(read_yaml(layout.PARAMS)))
    results = {
        title: [
            run_experiment(
                f"{paper} {title} seed {own['train.seed']} {digest([sources, params | own])[:8]}",
                own,
            )
            for own in seeded
        ]
        for title, seeded in runs.items()
    }
    return ablation_table(results)
