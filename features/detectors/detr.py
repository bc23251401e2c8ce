"""DETR through transformers. A box's feature is its query's last hidden state."""

import re
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_convert
from transformers import AutoImageProcessor, DetrForObjectDetection

from ..extractors.regions import Regions
from ..pretrained import load_pretrained
from ..runtime import Runtime, channels_first, normalised
from ..weights import loading
from .detections import Detections, Detector, resize_for_detection


def padded(side: int, size: int) -> int:
    """A GPU plans anew for each shape, and batches only equal ones. So there are just a few."""
    step = max(1, size // 3)
    return size + step * -((size - side) // step)


def load(settings: Regions, weights: Path, device: torch.device) -> Detector:
    runtime = Runtime.of(settings.precision, device)
    model = runtime.prepare(load_pretrained(DetrForObjectDetection, weights, "regions.model"))
    runtime.quantise_convolutions(
        *(module for name, module in model.named_modules() if re.search(r"\.layer[1-4]$", name))
    )
    with loading(weights, "regions.model"):
        processor: Any = AutoImageProcessor.from_pretrained(weights, trust_remote_code=False)

    # The processor would pad a batch to its largest picture, which makes results depend on it.
    def preprocess(picture: Image.Image) -> Tensor:
        """With a fourth channel for the mask."""
        resized = resize_for_detection(picture, settings.size).convert("RGBA")
        if runtime.batched:
            width, height = (padded(side, settings.size) for side in resized.size)
            resized = resized.crop((0, 0, width, height))
        return channels_first(resized)

    def detect(pixels: Tensor) -> list[Detections]:
        mask = pixels[:, 3] > 0
        values = normalised(pixels[:, :3], processor.image_mean, processor.image_std)
        values = (values * mask[:, None]).contiguous(memory_format=torch.channels_last)
        output = model(pixel_values=values, pixel_mask=mask)
        probabilities = output.logits.float().softmax(dim=-1)[..., :-1]  # The last is "no object".
        scores, classes = probabilities.cpu().max(dim=-1)
        boxes = box_convert(output.pred_boxes.float().cpu(), "cxcywh", "xyxy")
        labels = [[model.config.id2label[number] for number in row] for row in classes.tolist()]
        return list(map(Detections, boxes, scores, labels, output.last_hidden_state.cpu()))

    return lambda pictures: [found for (found,) in runtime.in_batches(pictures, preprocess, detect)]
