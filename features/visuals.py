"""All that is known of one picture, gathered from the feature files."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..corpus.files import digest
from .record import Record
from .store import Store

STAGES = ("captions", "regions", "region_captions", "grids", "vit", "caption_vectors")


@dataclass(frozen=True)
class Visuals:
    """Any part may be absent. Slot 0 of `vit` and `captions` is the picture, then come its crops.

    `scene` is (1, width), `grid` (cells, channels) in 8 bits with `low_and_step` to restore it,
    `regions` (boxes, width), `vit` (slots, layers, width), and a caption (tokens, width).
    """

    scene: np.ndarray | None = None
    grid: np.ndarray | None = None
    low_and_step: np.ndarray | None = None
    regions: np.ndarray | None = None
    vit: np.ndarray | None = None
    captions: tuple[np.ndarray | None, ...] = ()


@dataclass(frozen=True)
class Box:
    """`edges` are left, top, right and bottom, as fractions of the picture's size."""

    edges: list[float]
    label: str
    score: float
    caption: str


@dataclass(frozen=True)
class Sighting:
    """What the extractors saw, for people to read."""

    caption: str
    boxes: list[Box]


def caption_key(text: str) -> str:
    return digest(text)


def texts_of(record: Record | None) -> list[str]:
    return record["text"].tolist() if record else []


def _caption_slots(records: Mapping[str, Record | None]) -> list[str]:
    return (texts_of(records.get("captions")) or [""]) + texts_of(records.get("region_captions"))


def assemble(
    records: Mapping[str, Record | None], vectors_of: Callable[[str], Record | None]
) -> Visuals:
    """`records` goes by stage; `vectors_of` gives a caption's record."""
    grids, regions, vit = (records.get(stage) or {} for stage in ("grids", "regions", "vit"))
    captions = [vectors_of(text) if text else None for text in _caption_slots(records)]
    return Visuals(
        scene=grids.get("scene"),
        grid=grids.get("grid"),
        low_and_step=grids.get("low_and_step"),
        regions=regions.get("features"),
        vit=vit.get("layers"),
        captions=tuple(caption["vectors"] if caption else None for caption in captions),
    )


def describe(records: Mapping[str, Record | None]) -> Sighting:
    caption, *crops = _caption_slots(records)
    found = records.get("regions")
    columns = [found[name].tolist() for name in ("boxes", "labels", "scores")] if found else []
    boxes = [
        Box(edges, label, score, crops[place] if crops else "")
        for place, (edges, label, score) in enumerate(zip(*columns, strict=True))
    ]
    return Sighting(caption, boxes)


class FeatureFiles:
    """The feature files of some stages, in one folder. Those that hold nothing are left out."""

    def __init__(self, folder: Path, stages: Collection[str] = STAGES) -> None:
        opened = {stage: Store(folder / f"{stage}.h5") for stage in STAGES if stage in stages}
        self.stores = {stage: store for stage, store in opened.items() if store.keys}

    @property
    def origins(self) -> dict[str, dict[str, Any]]:
        return {stage: store.origin for stage, store in self.stores.items()}

    @property
    def size(self) -> int:
        return sum(store.path.stat().st_size for store in self.stores.values())

    def __contains__(self, key: object) -> bool:
        return any(key in store for store in self.stores.values())

    def visuals(self, key: str) -> Visuals:
        vectors = self.stores.get("caption_vectors")
        records = {
            stage: store.get(key, *(["features"] if stage == "regions" else []))
            for stage, store in self.stores.items()
        }
        return assemble(records, lambda text: vectors.get(caption_key(text)) if vectors else None)

    def sighting(self, key: str) -> Sighting:
        readable = ("text", "boxes", "labels", "scores")
        return describe({stage: store.get(key, *readable) for stage, store in self.stores.items()})
