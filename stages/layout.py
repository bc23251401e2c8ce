"""Where a project keeps things, relative to its root. dvc.yaml names the same paths."""

from pathlib import Path

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
METRICS = Path("metrics.json")
REPORT = Path("report/index.html")

ARTIFACTS = Path("artifacts")
SOURCES = ARTIFACTS / "sources"
INDEX = SOURCES / "index.json"
READ_HERE = ARTIFACTS / "read_here.json"
SPLITS = ARTIFACTS / "splits.json"
PICTURES = ARTIFACTS / "pictures.json"
WORDS = ARTIFACTS / "words.h5"
BANK = ARTIFACTS / "bank.faiss"
MODEL = ARTIFACTS / "model"
# Not one of DVC's outputs, which it deletes before a stage runs.
CHECKPOINT = ARTIFACTS / "checkpoint.safetensors"
CURVES = ARTIFACTS / "curves"
HISTORY = CURVES / "history.json"
PREDICTIONS = ARTIFACTS / "predictions"


def posts(split: str) -> Path:
    return ARTIFACTS / "posts" / f"{split}.jsonl"


def features(stage: str) -> Path:
    return ARTIFACTS / f"{stage}.h5"
