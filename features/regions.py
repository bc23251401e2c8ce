"""The top k boxes by confidence, each with its class, score and feature."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import numpy as np
import torch

from .detectors.detections import Detections, Detector
from .record import Extract, Record, View
from .settings import RegionsSettings


def top_regions(found: Detections, count: int) -> Record:
    best = found.scores.argsort(descending=True, stable=True)[:count]
    return {
        "boxes": found.boxes[best].clamp(0, 1).float().cpu().numpy(),
        "scores": found.scores[best].float().cpu().numpy(),
        "labels": np.array([found.labels[place] for place in best.tolist()], dtype=str),
        "features": found.features[best].half().cpu().numpy(),
    }


def load(settings: RegionsSettings, weights: Path, device: torch.device) -> Extract:
    backend = import_module(f".detectors.{settings.backend}", __package__)
    detect: Detector = backend.load(settings, weights, device)

    def extract(views: Sequence[View]) -> list[Record]:
        found = detect([view.picture for view in views])
        return [top_regions(own, settings.top_k) for own in found]

    return extract
