"""The ResNet's global vector and dilated grid."""

from .extraction import extract_pictures
from .params import Params


def run(params: Params) -> None:
    extract_pictures("grids", params)
