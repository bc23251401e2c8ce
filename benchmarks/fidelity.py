"""What 8 bits and a smaller picture change: `python -m benchmarks.fidelity PICTURES`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision.ops import box_iou

from sidelight.app.cli.process import tune_process
from sidelight.corpus.pictures import open_picture
from sidelight.features.captioner import TransformersCaptioner
from sidelight.features.pretrained import choose_device
from sidelight.features.record import ImageInput, Record

from .pictures import spec_of


def both(stage: str, pictures: Sequence[ImageInput]) -> list[list[Record]]:
    extractors = (spec_of(stage, precision=precision).load() for precision in ("float32", "int8"))
    return [
        [record for n in range(0, len(pictures), 8) for record in extract(pictures[n : n + 8])]
        for extract in extractors
    ]


def cosine(exact: Sequence[np.ndarray], rounded: Sequence[np.ndarray]) -> str:
    """After centring, as the network sees them. Raw features are all nearly parallel."""
    one, other = (torch.from_numpy(np.concatenate(arrays)).float() for arrays in (exact, rounded))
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


def compare_captions(pictures: Sequence[ImageInput]) -> None:
    exact, rounded = ([record["text"][0] for record in side] for side in both("captions", pictures))
    plain = spec_of("captions", precision="float32")
    assert plain.weights
    judge = TransformersCaptioner(
        plain.feature, plain.weights, "captions.model", choose_device("auto")
    )
    changed = [row for row in zip(pictures, exact, rounded, strict=True) if row[1] != row[2]]
    print(f"captions: {len(pictures) - len(changed)} of {len(pictures)} are the same")
    losses = [
        [surprise(judge, picture.image, text) for text in texts] for picture, *texts in changed
    ]
    for _, *texts in changed:
        print("  float32: {}\n  int8:    {}".format(*texts))
    if changed:
        print("  loss per token of those: {:.3f} and {:.3f}".format(*np.mean(losses, axis=0)))


def same_boxes(exact: Record, rounded: Record) -> float:
    overlaps = box_iou(*(torch.from_numpy(record["boxes"]) for record in (exact, rounded))).numpy()
    return ((overlaps > 0.5) & (exact["labels"][:, None] == rounded["labels"])).any(axis=1).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--count", type=int, default=32)
    arguments = parser.parse_args()
    tune_process()
    pictures = [
        ImageInput(open_picture(f)) for f in sorted(arguments.pictures.iterdir())[: arguments.count]
    ]
    compare_captions(pictures)
    regions = [spec_of("regions", **size).load()(pictures) for size in ({"size": 800}, {})]
    print(f"regions: {mean(map(float, map(same_boxes, *regions))):.0%} of the top boxes stay")
    pictures = [
        ImageInput(picture.image, {"regions": found})
        for picture, found in zip(pictures, regions[0], strict=True)
    ]
    print(
        "vit:", cosine(*([record["layers"] for record in side] for side in both("vit", pictures)))
    )
    grids = both("grids", pictures)
    print("scenes:", cosine(*([record["scene"] for record in side] for side in grids)))
    cells = (
        [record["low_and_step"][0] + record["low_and_step"][1] * record["grid"] for record in side]
        for side in grids
    )
    print("grids:", cosine(*cells))


if __name__ == "__main__":
    main()
