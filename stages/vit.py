"""Each ViT layer, pooled, for the picture and its crops."""

from .extraction import extract_pictures
from .params import Params


def run(params: Params) -> None:
    extract_pictures("vit", params, with_boxes=True)
