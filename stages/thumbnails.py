"""Small pictures for the report."""

from .extraction import extract_pictures
from .params import Params


def run(params: Params) -> None:
    extract_pictures("thumbnails", params)
