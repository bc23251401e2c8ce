"""A stamp per stage, which changes with its code, with the user's files that it reads, and with
whether the model needs it.
"""

from pathlib import Path
from typing import Any

from ..corpus.hashing import digest
from ..corpus.source_code import hash_sources, imported_files
from ..features.registry import BUILT_IN
from ..features.spec import ExtractorSpec
from . import layout
from .manifest import SourceManifest
from .needs import needed_stages
from .params import Params
from .pipeline import STAGES

_ROOT = Path(__file__).parents[1]
# The parameters whose files a stage reads, by how they start. A feature reads its own.
_FILES = {
    "prepare": ("corpus.train", "corpus.dev", "corpus.test"),
    "words": ("model.encoder", "train.start_from"),
    "train": ("model.", "train.start_from"),
    "evaluate": ("model.fusion",),
}


def stamps(manifest: SourceManifest, params: Params) -> dict[Path, str]:
    needed = needed_stages(params)
    features = {name: params.feature(name) for name in params.feature_names}
    # With the defaults too, since DVC sees only the keys that a project's params.yaml has.
    facts: dict[str, list[Any]] = {
        name: [
            _code("stages/extraction.py", *[f"features/extractors/{name}.py"] * (name in BUILT_IN)),
            ExtractorSpec(name, feature).provenance,
            list(filter(params.is_on, feature.reads)),
        ]
        if name in needed
        else []
        for name, feature in features.items()
    }
    facts |= {stage: [_code(f"stages/{stage}.py")] for stage in STAGES[1:] if stage not in features}
    facts["prepare"] += [manifest.pictures.hashes, manifest.pictures.problems]
    inputs = {name: repr(features[name].inputs) if name in features else "" for name in needed}
    facts["train"].append({name: text for name, text in inputs.items() if name != "thumbnails"})
    pages = sorted(
        file for kind in ("html", "css", "js") for file in _ROOT.glob(f"evaluation/*.{kind}")
    )
    facts["evaluate"] += [inputs, hash_sources(pages), params.summary]
    for stage, stated in facts.items():
        prefixes = _FILES.get(stage, f"{stage}.")
        stated += [
            stage in needed,
            {k: v.content for k, v in manifest.files.items() if k.startswith(prefixes)},
        ]
    return {layout.stamp(stage): digest(stated) + "\n" for stage, stated in facts.items()}


def _code(*files: str) -> str:
    return hash_sources(imported_files(_ROOT / file for file in files))
