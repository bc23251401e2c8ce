"""The stages, and the dvc.yaml that follows from them and from the features' declarations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..features.registry import BUILT_IN
from ..features.store import MANIFEST
from . import layout

STAGES = ("sources", "prepare", *BUILT_IN, "words", "bank", "train", "evaluate")
# DVC makes a stage `features@NAME` of each entry in this section of params.yaml.
PLUGIN_STAGES = "features"
_PERSIST = {"persist": True}


def pipeline() -> dict[str, Any]:
    """A stage depends on its code through a stamp, so one dvc.yaml serves any installation."""
    splits = ("train", "dev", "test")
    train, dev, test = map(layout.posts, splits)
    manifests = {name: layout.features(name) / MANIFEST for name in BUILT_IN}
    inputs = [path for name, path in manifests.items() if name != "thumbnails"]
    bank = [layout.BANK, layout.BANK.with_suffix(".json")]
    model = [layout.MODEL / name for name in ("model.json", "model.safetensors", "tokenizer.json")]
    predictions = [
        layout.PREDICTIONS / f"{split}{control}{entities}.jsonl"
        for split in splits[1:]
        for control in ("", ".shuffled", ".no_picture")
        for entities in ("", ".gold_entities")
    ]
    stages: dict[str, Any] = {
        "sources": {
            "desc": "Check the parameters, and hash the user's files, if they are here.",
            "cmd": "sidelight stage sources",
            "always_changed": True,
            "outs": [{layout.SOURCES.as_posix(): dict(_PERSIST)}],
        },
        "prepare": _stage(
            "prepare",
            "The posts of each split, and the distinct pictures.",
            [],
            [train, dev, test, layout.PICTURES],
            kept=layout.SPLITS,
            params=["corpus.types", "corpus.tags", "corpus.encoding"],
        ),
    }
    for name, feature in BUILT_IN.items():
        deps = [layout.PICTURES, *(manifests[source] for source in feature.reads)]
        summary = (feature.__doc__ or name).splitlines()[0]
        stages[name] = _stage(name, summary, deps, [], kept=layout.features(name))
    plugin = _stage(
        "${key}",
        "A feature of your own.",
        [layout.PICTURES, *inputs],
        [],
        kept=layout.PLUGINS / "${key}",
    )
    stages |= {
        PLUGIN_STAGES: {"foreach": "${features}", "do": plugin | {"params": ["features.${key}"]}},
        "words": _stage(
            "words",
            "The nearest neighbours among the training posts' tokens.",
            [train],
            [layout.WORDS],
            params=["model.encoder", "train.start_from"],
        ),
        "bank": _stage(
            "bank",
            "SAGC's bank of the training pictures.",
            [train, layout.PICTURES, manifests["grids"]],
            bank,
        ),
        "train": _stage(
            "train",
            "Train on cached tensors, and keep the best epoch on dev.",
            [train, dev, layout.PICTURES, *inputs, layout.PLUGINS, layout.WORDS, *bank],
            [*model, layout.HISTORY, layout.CURVES / "metrics.json", layout.CURVES / "plots"],
            params=["model"],
        ),
        "evaluate": _stage(
            "evaluate",
            "Scores, the picture control and the report.",
            [
                *model,
                layout.HISTORY,
                train,
                dev,
                test,
                layout.PICTURES,
                *manifests.values(),
                layout.PLUGINS,
            ],
            [*predictions, layout.COUNTS, layout.REPORT],
            kept=layout.TEXT_ONLY,
        )
        | {"metrics": [{layout.METRICS.as_posix(): {"cache": False}}]},
    }
    return {
        "stages": stages,
        "plots": [{f"{layout.CURVES.as_posix()}/plots/metrics": {"x": "step"}}],
    }


def _stage(
    name: str,
    description: str,
    deps: Sequence[Path],
    outs: Sequence[Path],
    *,
    kept: Path | None = None,
    params: Sequence[str] = (),
) -> dict[str, Any]:
    """`kept` is an output that DVC leaves in place, so that the stage can add to it."""
    return {
        "desc": description,
        "cmd": f"sidelight stage {name}",
        "deps": [path.as_posix() for path in (layout.stamp(name), *deps)],
        "params": [name, *params],
        "outs": [path.as_posix() for path in outs]
        + ([{kept.as_posix(): dict(_PERSIST)}] if kept else []),
    }
