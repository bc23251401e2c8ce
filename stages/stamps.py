"""A stamp per stage, which changes when its code or the user's own files that it reads change."""

from collections.abc import Iterator
from pathlib import Path

from ..corpus.files import digest, write_text
from ..features.extractors import EXTRACTORS
from . import layout
from .index import Index

_NETWORK = ["models", "batching", "corpus/words.py", "corpus/tags.py", "features/visuals.py"]
# Extractors are absent here: they go by their settings' `version`.
CODE = {
    "prepare": ["corpus"],
    "words": ["corpus/words.py", "batching/tokens.py", "features/words.py"],
    "bank": ["features/bank.py"],
    "train": [
        *_NETWORK,
        "training",
        "evaluation/scores.py",
        "evaluation/control.py",
        "evaluation/reliability.py",
        "features/words.py",
        "features/bank.py",
    ],
    "evaluate": [*_NETWORK, "evaluation"],
}
# The parameters that can name a file or folder of the user's, by the stages that read it.
OWN_FILES = {
    "prepare": ["corpus.train", "corpus.dev", "corpus.test"],
    "captions": ["captions.model", "captions.file"],
    "regions": ["regions.model", "regions.weights"],
    "region_captions": ["region_captions.model"],
    "grids": ["grids.model"],
    "vit": ["vit.model"],
    "caption_vectors": ["caption_vectors.model"],
    "words": ["model.encoder"],
    "train": ["model.encoder", "model.fusion"],
    "evaluate": ["model.fusion"],
}


def write_stamps(index: Index) -> None:
    for path, text in stamps(index).items():
        write_text(path, text)


def stamps(index: Index) -> dict[Path, str]:
    # The defaults too, since DVC sees only the keys that a project's params.yaml has.
    versions: dict[str, object] = {
        name: [kind.settings.version, kind.settings().model_dump()]
        for name, kind in EXTRACTORS.items()
    }
    for stage, parts in CODE.items():
        files = [file for part in [*parts, f"stages/{stage}.py"] for file in _source_files(part)]
        versions[stage] = [file.read_text(encoding="utf-8") for file in files]
    versions["prepare"] = [versions["prepare"], index.pictures.hashes, index.pictures.problems]
    return {
        layout.SOURCES / f"{stage}.stamp": digest(
            [
                version,
                {k: index.files[k].content for k in OWN_FILES.get(stage, []) if k in index.files},
            ]
        )
        + "\n"
        for stage, version in versions.items()
    }


def _source_files(part: str) -> Iterator[Path]:
    folder, _, name = part.partition("/")
    root = Path(__file__).parents[1] / folder
    for pattern in [name] if name else ["**/*.py", "*.html", "*.css", "*.js"]:
        yield from sorted(root.glob(pattern))
