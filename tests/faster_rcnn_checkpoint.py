"""Seeded weights for detectron2's Faster R-CNN, in its model zoo's format."""

import pickle

import torch

ZOO_NAME = "COCO-Detection/faster_rcnn_R_101_FPN_3x.yaml"


def write_checkpoint(path):
    """Its default random weights overflow and give no boxes, so these are scaled to give some."""
    from detectron2 import model_zoo
    from detectron2.modeling import build_model

    config = model_zoo.get_config(ZOO_NAME)
    config.MODEL.DEVICE = "cpu"
    torch.manual_seed(0)
    state = build_model(config).state_dict()
    for name, weights in state.items():
        if name.endswith("stem.conv1.norm.running_var"):
            weights.fill_(400)
        elif name.endswith("conv3.norm.weight"):
            weights.fill_(0.1)
        elif name.endswith("cls_score.weight"):
            weights.normal_(std=0.2)
    arrays = {name: weights.numpy() for name, weights in state.items()}
    path.write_bytes(pickle.dumps({"model": arrays, "__author__": "Sidelight's tests"}, protocol=4))
    return path
