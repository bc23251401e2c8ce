"""The top k boxes of each picture."""

from .extraction import extract_pictures
from .params import Params


def run(params: Params) -> None:
    extract_pictures("regions", params)
