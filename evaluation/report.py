"""report/index.html: one self-contained file, made from artifacts alone."""

from collections import Counter, defaultdict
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
from .scores import Items

_NOTHING = "(nothing)"
_MOST_LABELS, _PICTURES_FOR_GATES = 60, 64
_CURVE_WIDTH, _CURVE_HEIGHT = 240, 100


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[tuple[str, list[int]]]


def render_report(
    control: PictureControl,
    metrics: dict[str, Any],
    history: dict[str, Any],
    *,
    verdict: Sequence[str],
    predictor: Predictor,
    features: FeatureStores,
    thumbnails: Store | None,
) -> str:
    """`control` is the test split's."""
    settings = predictor.network.settings
    parts = [
        Path(settings.encoder).name,
        *(p for p in (settings.prefix, settings.fusion) if p != "none"),
        *(f"{name} as context" for name in settings.context),
    ]
    with_picture = sum(map(bool, control.keys))
    page = render_page(
        Path(__file__).with_name("report.html"),
        about=f"{' + '.join(parts)}. {len(control.posts)} test posts, {with_picture} with a "
        f"picture. Features read: {', '.join(features.stores) or 'none'}.",
        metrics=metrics,
        verdict=verdict,
        has_pictures=with_picture > 0,
        confusions={
            task: confusions(*items)
            for task, items in items_by_task(control.posts, control.right).items()
        },
        curves=list(_curves(history)),
        gates=_layer_gates(predictor, control.keys),
        posts=choose_cases(control, features, thumbnails),
        total=len(control.posts),
    )
    return encodable(page)


def confusions(gold: Sequence[Items], predicted: Sequence[Items]) -> Table:
    """Counts of the gold and the predicted label at the same place."""
    counts: Counter[tuple[str, str]] = Counter()
    for truth, found in zip(gold, predicted, strict=True):
        counts.update((item[0], item[0]) for item in truth & found)
        others = defaultdict(list)
        for label, *spans in sorted(found - truth):
            others[tuple(spans)].append(label)
        for label, *spans in sorted(truth - found):
            counts[label, others[tuple(spans)].pop() if others[tuple(spans)] else _NOTHING] += 1
        counts.update((_NOTHING, label) for labels in others.values() for label in labels)
    uses = Counter(label for pair in counts.elements() for label in pair if label != _NOTHING)
    labels = [*sorted(label for label, _ in uses.most_common(_MOST_LABELS)), _NOTHING]
    return Table(labels, [(row, [counts[row, column] for column in labels]) for row in labels])


def _curves(history: dict[str, Any]) -> Iterator[dict[str, Any]]:
    epochs = history["epochs"]

    def x_of(epoch: int) -> float:
        return round(_CURVE_WIDTH * (epoch - 1) / max(1, len(epochs) - 1), 1)

    for name in sorted({name for row in epochs for name in row}):
        if name != "train/loss" and not name.startswith(("dev/", "mined/", "picture/")):
            continue
        values = {row["epoch"]: row[name] for row in epochs if name in row}
        bottom, top = min(values.values()), max(values.values())
        scale = _CURVE_HEIGHT / (top - bottom or 1)
        yield {
            "name": name.replace("/", ": ").replace("_", " ").replace("f1", "F1"),
            "points": [
                (x_of(e), round(_CURVE_HEIGHT - (v - bottom) * scale, 1)) for e, v in values.items()
            ],
            "bottom": bottom,
            "top": top,
            "best": x_of(history["best_epoch"]),
            "epochs": len(epochs),
        }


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
    return Table(
        list(map(str, columns)),
        [(str(n), row) for n, row in enumerate(percents, start=network.layers_below_prefix + 1)],
    )
