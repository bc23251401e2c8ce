"""Where a project keeps things, relative to its root."""

from pathlib import Path

from ..features.registry import BUILT_IN

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
METRICS = Path("metrics.json")
REPORT = Path("report/index.html")

ARTIFACTS = Path("artifacts")
SOURCES = ARTIFACTS / "sources"
SOURCE_MANIFEST = SOURCES / "index.json"
READ_HERE = ARTIFACTS / "read_here.json"
SPLITS = ARTIFACTS / "splits.json"
PICTURES = ARTIFACTS / "pictures.json"
WORDS = ARTIFACTS / "words"
PLUGINS = ARTIFACTS / "plugins"
BANK = ARTIFACTS / "bank.faiss"
MODEL = ARTIFACTS / "model"
# Not one of DVC's outputs, which it deletes before a stage runs.
CHECKPOINT = ARTIFACTS / "checkpoint.safetensors"
CURVES = ARTIFACTS / "curves"
HISTORY = CURVES / "history.json"
TEXT_ONLY = ARTIFACTS / "text_only.json"
COUNTS = ARTIFACTS / "counts.json"
EXPERIMENTS = ARTIFACTS / "experiments"
PREDICTIONS = ARTIFACTS / "predictions"


def posts(split: str) -> Path:
    return ARTIFACTS / "posts" / f"{split}.jsonl"


def stamp(stage: str) -> Path:
    return SOURCES / f"{stage}.stamp"


def features(name: str) -> Path:
    return (ARTIFACTS / "features" if name in BUILT_IN else PLUGINS) / name
