"""DETR through transformers. A box's feature is its query's last hidden state."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision.ops import box_convert
from transformers import AutoImageProcessor, DetrForObjectDetection

from ..pretrained import best_device, load_pretrained
from ..settings import RegionsSettings
from ..weights import loading
from .detections import Detections, Detector, resize_for_detection


def load(settings: RegionsSettings, weights: Path) -> Detector:
    model = load_pretrained(DetrForObjectDetection, weights, "regions.model").to(best_device())
    with loading(weights, "regions.model"):
        processor: Any = AutoImageProcessor.from_pretrained(weights, trust_remote_code=False)

    # One picture at a time: the processor pads a batch to its largest, which changes results.
    @torch.inference_mode()
    def detect(picture: Image.Image) -> Detections:
        resized = resize_for_detection(picture, settings.size)
        inputs = processor(images=resized, do_resize=False, return_tensors="pt")
        output = model(**inputs.to(model.device))
        scores, classes = output.logits[0].softmax(dim=-1)[:, :-1].max(dim=-1)  # last: no object
        return Detections(
            boxes=box_convert(output.pred_boxes[0], "cxcywh", "xyxy"),
            scores=scores,
            labels=[model.config.id2label[number] for number in classes.tolist()],
            features=output.last_hidden_state[0],
        )

    return detect
