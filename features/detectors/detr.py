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
from ..runtime import Runtime
from ..weights import loading
from .detections import Detections, Detector, resize_for_detection


def load(settings: Regions, weights: Path, device: torch.device) -> Detector:
    runtime = Runtime.of(settings.precision, device)
    model = runtime.prepare(load_pretrained(DetrForObjectDetection, weights, "regions.model"))
    runtime.quantise_convolutions(
        *(module for name, module in model.named_modules() if re.search(r"\.layer[1-4]$", name))
    )
    with loading(weights, "regions.model"):
        processor: Any = AutoImageProcessor.from_pretrained(weights, trust_remote_code=False)

    # The processor would pad a batch to its largest picture, which changes results.
    def preprocess(picture: Image.Image) -> Tensor:
        resized = resize_for_detection(picture, settings.size)
        return processor(images=resized, do_resize=False, return_tensors="pt").pixel_values

    def detect(pixels: Tensor) -> list[Detections]:
        output = model(pixel_values=pixels)
        probabilities = output.logits.float().softmax(dim=-1)[..., :-1]  # The last is "no object".
        scores, classes = probabilities.cpu().max(dim=-1)
        boxes = box_convert(output.pred_boxes.float().cpu(), "cxcywh", "xyxy")
        labels = [[model.config.id2label[number] for number in row] for row in classes.tolist()]
        return list(map(Detections, boxes, scores, labels, output.last_hidden_state.cpu()))

    return lambda pictures: [found for (found,) in runtime.in_batches(pictures, preprocess, detect)]
