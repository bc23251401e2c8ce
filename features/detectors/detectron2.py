"""Faster R-CNN through detectron2. A box's feature is the box head's output for that very box."""

import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ...corpus.errors import SidelightError
from ..extractors.regions import Regions
from ..weights import loading
from .checkpoints import find_checkpoint, read_checkpoint
from .detections import Detections, Detector, resize_for_detection


def _detectron2(module: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return import_module(f"detectron2.{module}")
    except ImportError:
        raise SidelightError(
            "regions.backend is detectron2, which is not on PyPI and not installed. Use the "
            "environment that `make paper` builds, or set regions.backend to torchvision and "
            "regions.model to fasterrcnn_resnet50_fpn_v2."
        ) from None


def find(settings: Regions) -> Path:
    zoo = _detectron2("model_zoo")
    try:
        url = zoo.get_checkpoint_url(settings.model)
    except RuntimeError:
        url = None
    if url is None or "faster_rcnn" not in settings.model or "FPN" not in settings.model:
        raise SidelightError(
            f"regions.model is {settings.model}. For detectron2 use a Faster R-CNN with FPN from "
            "its model zoo, such as COCO-Detection/faster_rcnn_R_101_FPN_3x.yaml."
        )
    return find_checkpoint(settings, url)


def load(settings: Regions, weights: Path, device: torch.device) -> Detector:
    # Its file layer's usage log is broken, and prints a traceback on the first file read.
    _detectron2("utils.file_io").PathManager.set_logging(False)
    config = _detectron2("model_zoo").get_config(settings.model)
    # Its operators run only where it was built for, and conda-forge's CPU build has no CUDA.
    on_gpu = device.type == "cuda" and _detectron2("_C").has_cuda()
    config.MODEL.DEVICE = "cuda" if on_gpu else "cpu"
    model = _detectron2("modeling").build_model(config).eval()
    names = _detectron2("data").MetadataCatalog.get(config.DATASETS.TEST[0]).thing_classes
    with loading(weights, "regions.weights"):
        state = read_checkpoint(weights)
        # Its frozen norms would fill in absent statistics, so look before loading.
        if missing := sorted(model.state_dict().keys() - state.keys()):
            raise ValueError(f"{len(missing)} weights are missing, such as {missing[0]}")
        whole = model.state_dict()  # Carries the modules' versions, without which norms shift.
        whole.update((name, state[name]) for name in list(whole))
        model.load_state_dict(whole)

    @torch.inference_mode()
    def detect(picture: Image.Image) -> Detections:
        resized = resize_for_detection(picture, settings.size)
        pixels = torch.from_numpy(np.asarray(resized, np.float32)).permute(2, 0, 1)
        pixels = pixels.flip(0) if config.INPUT.FORMAT == "BGR" else pixels
        batch = model.preprocess_image([{"image": pixels}])
        maps, heads = model.backbone(batch.tensor), model.roi_heads
        (found,), _ = heads(batch, maps, model.proposal_generator(batch, maps, None)[0], None)
        found = found[found.pred_boxes.nonempty()]
        pooled = heads.box_pooler(
            [maps[name] for name in heads.box_in_features], [found.pred_boxes]
        )
        boxes = found.pred_boxes.tensor
        return Detections(
            boxes=boxes / boxes.new_tensor(resized.size * 2),
            scores=found.scores,
            labels=[names[number] for number in found.pred_classes.tolist()],
            features=heads.box_head(pooled),
        )

    return lambda pictures: [detect(picture) for picture in pictures]
