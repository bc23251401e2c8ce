"""What 8 bits change in each extractor: `python -m benchmarks.fidelity PICTURES`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision.ops import box_iou

from sidelight.app.process import tune_process
from sidelight.corpus.pictures import open_picture
from sidelight.features.captions import TransformersCaptioner
from sidelight.features.pretrained import choose_device
from sidelight.features.record import Record, View

from .pictures import recipe_of


def both(stage: str, views: Sequence[View]) -> list[list[Record]]:
    extractors = (recipe_of(stage, precision=precision).load() for precision in ("float32", "int8"))
    return [
        [record for n in range(0, len(views), 8) for record in extract(views[n : n + 8])]
        for extract in extractors
    ]


def cosine(exact: Sequence[np.ndarray], rounded: Sequence[np.ndarray]) -> str:
    """After centring, as the network sees them. Raw features are all nearly parallel."""
    one, other = (torch.from_numpy(np.concatenate(own)).float() for own in (exact, rounded))
    cosines = torch.cosine_similarity(one - one.mean(0), other - one.mean(0), dim=-1)
    return f"mean cosine {cosines.mean():.3f}, lowest hundredth {cosines.quantile(0.01):.3f}"


@torch.inference_mode()
def surprise(judge: Any, picture: Image.Image, caption: str) -> float:
    """The caption's loss per token under the captioner in single precision."""
    prompt, whole = (
        judge.processor(images=[[picture]], text=[judge.prompt + end], return_tensors="pt")
        for end in ("", f" {caption}")
    )
    labels = whole.input_ids.clone()
    labels[:, : prompt.input_ids.shape[1]] = -100
    return judge.model(**whole.to(judge.model.device), labels=labels).loss.item()


def compare_captions(views: Sequence[View]) -> None:
    exact, rounded = ([own["text"][0] for own in side] for side in both("captions", views))
    plain = recipe_of("captions", precision="float32")
    assert plain.weights
    judge = TransformersCaptioner(
        plain.settings, plain.weights, "captions.model", choose_device("auto")
    )
    changed = [row for row in zip(views, exact, rounded, strict=True) if row[1] != row[2]]
    print(f"captions: {len(views) - len(changed)} of {len(views)} are the same")
    losses = [[surprise(judge, view.picture, text) for text in texts] for view, *texts in changed]
    for _, *texts in changed:
        print("  float32: {}\n  int8:    {}".format(*texts))
    if changed:
        print("  loss per token of those: {:.3f} and {:.3f}".format(*np.mean(losses, axis=0)))


def same_boxes(exact: Record, rounded: Record) -> float:
    overlaps = box_iou(*(torch.from_numpy(own["boxes"]) for own in (exact, rounded))).numpy()
    return ((overlaps > 0.5) & (exact["labels"][:, None] == rounded["labels"])).any(axis=1).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--count", type=int, default=32)
    arguments = parser.parse_args()
    tune_process()
    views = [View(open_picture(f)) for f in sorted(arguments.pictures.iterdir())[: arguments.count]]
    compare_captions(views)
    regions = both("regions", views)
    print(f"regions: {mean(map(float, map(same_boxes, *regions))):.0%} of the top boxes stay")
    views = [View.of(view.picture, found) for view, found in zip(views, regions[0], strict=True)]
    print("vit:", cosine(*([own["layers"] for own in side] for side in both("vit", views))))
    grids = both("grids", views)
    print("scenes:", cosine(*([own["scene"] for own in side] for side in grids)))
    cells = (
        [own["low_and_step"][0] + own["low_and_step"][1] * own["grid"] for own in side]
        for side in grids
    )
    print("grids:", cosine(*cells))


if __name__ == "__main__":
    main()
