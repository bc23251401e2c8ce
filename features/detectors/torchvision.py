"""Faster R-CNN through torchvision. A box's feature is the box head's output for that very box."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision.models import detection, get_model_weights
from torchvision.ops import FrozenBatchNorm2d
from torchvision.transforms.v2.functional import pil_to_tensor

from ...corpus.errors import SidelightError
from ..extractors.regions import Regions
from ..weights import loading
from .checkpoints import find_checkpoint, read_checkpoint
from .detections import Detections, Detector, longest_side, resize_for_detection

MODELS = ("fasterrcnn_resnet50_fpn", "fasterrcnn_resnet50_fpn_v2")


def _published(settings: Regions) -> Any:
    if settings.model not in MODELS:
        raise SidelightError(
            f"regions.model is {settings.model}. For torchvision use {' or '.join(MODELS)}."
        )
    return get_model_weights(settings.model)["DEFAULT"]


def find(settings: Regions) -> Path:
    return find_checkpoint(settings, _published(settings).url)


def load(settings: Regions, weights: Path, device: torch.device) -> Detector:
    names = _published(settings).meta["categories"]
    model = getattr(detection, settings.model)(
        weights=None,
        weights_backbone=None,
        min_size=settings.size,
        max_size=longest_side(settings.size),
    )
    if settings.model == MODELS[0]:
        # Its published weights were trained with frozen norms that add nothing to the variance.
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d | FrozenBatchNorm2d):
                module.eps = 1e-30
    with loading(weights, "regions.weights"):
        model.load_state_dict(read_checkpoint(weights))
    model.to(device).eval()

    @torch.inference_mode()
    def detect(picture: Image.Image) -> Detections:
        pixels = pil_to_tensor(resize_for_detection(picture, settings.size)).to(device) / 255
        batch, _ = model.transform([pixels])
        maps, sizes, heads = model.backbone(batch.tensors), batch.image_sizes, model.roi_heads
        (found,), _ = heads(maps, model.rpn(batch, maps)[0], sizes)
        height, width = sizes[0]
        return Detections(
            boxes=found["boxes"] / found["boxes"].new_tensor([width, height, width, height]),
            scores=found["scores"],
            labels=[names[number] for number in found["labels"].tolist()],
            features=heads.box_head(heads.box_roi_pool(maps, [found["boxes"]], sizes)),
        )

    return lambda pictures: [detect(picture) for picture in pictures]
