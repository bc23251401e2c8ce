"""report/index.html: one self-contained file, made from artifacts alone."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..corpus.picture_manifest import PictureKeys
from ..corpus.words import encodable
from ..features.store import Store
from ..features.stores import FeatureStores
from ..inference.predictor import Predictor
from .cases import choose_cases
from .control import PictureControl, items_by_task
from .pages import render_page
from .scores import NOTHING, Items, label_pairs
from .verdict import quality

_MOST_LABELS, _PICTURES_FOR_GATES = 60, 64
_CURVE_WIDTH, _CURVE_HEIGHT = 240, 100
# An axis of F1 spans at least this many points, so that chance does not look like a trend.
_LEAST_POINTS = 20


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[tuple[str, list[int]]]


def render_report(
    control: PictureControl,
    metrics: dict[str, Any],
    history: dict[str, Any],
    *,
    run: str,
    first_kept: int,
    verdict: Sequence[str],
    predictor: Predictor,
    features: FeatureStores,
    thumbnails: Store | None,
) -> str:
    """`control` is the dev split's, and `run` names the corpus, the preset and the seed."""
    settings = predictor.network.settings
    parts = [
        Path(settings.encoder).name,
        *(p for p in (settings.prefix, settings.fusion) if p != "none"),
        *(f"{name} as context" for name in settings.context),
    ]
    test, cases = next(iter(metrics["test"].values())), choose_cases(control, features, thumbnails)
    tables = {
        task: confusions(*items)
        for task, items in items_by_task(control.posts, control.right).items()
    }
    labels = {label for case in cases for cell in case["cells"] for label in cell}
    labels.update(*(table.columns for table in tables.values()))
    page = render_page(
        Path(__file__).with_name("report.html"),
        about=f"{run} {' + '.join(parts)}. {test['posts']} test posts, "
        f"{test['posts_with_picture']} with a picture. "
        f"Features read: {', '.join(features.stores) or 'none'}.",
        metrics=metrics,
        verdict=verdict,
        quality=quality(metrics["test"]),
        has_pictures=bool(test["posts_with_picture"] or any(control.keys)),
        confusions=tables,
        labels=sorted(labels),
        history=history,
        first_kept=min(first_kept, len(history["epochs"])),
        curves=list(_curves(history)),
        gates=_layer_gates(predictor, control.keys),
        posts=cases,
        total=len(control.posts),
    )
    return encodable(page)


def confusions(gold: Sequence[Items], predicted: Sequence[Items]) -> Table:
    """Counts of the gold and the predicted label at the same place."""
    counts = Counter(pair for pairs in map(label_pairs, gold, predicted) for pair in pairs)
    uses = Counter(label for pair in counts.elements() for label in pair if label != NOTHING)
    labels = [*sorted(label for label, _ in uses.most_common(_MOST_LABELS)), NOTHING]
    return Table(labels, [(row, [counts[row, column] for column in labels]) for row in labels])


def axis(name: str, values: Sequence[float]) -> tuple[float, float]:
    """A curve's bottom and top. F1 and shares are in percent."""
    if name.startswith("picture/"):
        return 0, 100
    if not name.startswith("dev/"):
        return min(0, *values), max(values) or 1
    top = min(100, max(_LEAST_POINTS, 10 * math.ceil(max(values) / 10)))
    return min(top - _LEAST_POINTS, 10 * math.floor(min(values) / 10)), top


def _curves(history: dict[str, Any]) -> Iterator[dict[str, Any]]:
    epochs = history["epochs"]

    def x_of(epoch: int) -> float:
        return round(_CURVE_WIDTH * (epoch - 1) / max(1, len(epochs) - 1), 1)

    for name in sorted({name for row in epochs for name in row}):
        if name != "train/loss" and not name.startswith(("dev/", "mined/", "picture/")):
            continue
        factor = 100 if name.startswith(("dev/", "picture/")) else 1
        values = {row["epoch"]: factor * row[name] for row in epochs if name in row}
        bottom, top = axis(name, list(values.values()))
        scale = _CURVE_HEIGHT / (top - bottom or 1)
        yield {
            "name": name.replace("/", ": ").replace("_", " ").replace("f1", "F1"),
            "points": [
                (x_of(e), round(_CURVE_HEIGHT - (v - bottom) * scale, 1)) for e, v in values.items()
            ],
            "bottom": _tick(bottom),
            "top": _tick(top),
            "best": x_of(history["best_epoch"]),
            "epochs": len(epochs),
        }


def _tick(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


@torch.inference_mode()
def _layer_gates(predictor: Predictor, keys: Sequence[PictureKeys]) -> Table | None:
    network = predictor.network
    distinct = sorted(set(filter(None, keys)))[:_PICTURES_FOR_GATES]
    if not (network.prefix and distinct):
        return None
    pictures = network.centring(predictor.pictures.batch(distinct))
    gates = network.prefix.layer_gates(pictures)
    if gates is None or not (pictures.vit and pictures.vit.mask.any()):
        return None
    percents = (100 * gates[pictures.vit.mask[:, 0]].mean(dim=0)).round().long().tolist()
    layers = network.settings.vdain.layers
    columns = range(1, len(percents[0]) + 1) if layers == "all" else sorted(set(layers))
    rows = enumerate(percents, start=network.layers_below_prefix + 1)
    return Table(list(map(str, columns)), [(str(number), row) for number, row in rows])
