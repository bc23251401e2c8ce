"""A sentence per picture, from a captioner or from the user's file."""

import logging

from ..corpus.captions import CaptionFile
from ..corpus.catalogue import Catalogue
from ..corpus.errors import SidelightError
from ..features.record import text_record
from . import layout
from .extraction import extract_pictures, write_ready
from .params import Params
from .user_files import user_path

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    if params.captions.backend != "file":
        extract_pictures("captions", params)
        return
    path = user_path(params.captions.file or "")
    captions, pictures = CaptionFile(path), Catalogue.load(layout.PICTURES).names
    records = {
        key: text_record([caption])
        for key, names in pictures.items()
        if (caption := next(filter(None, map(captions.find, names)), None))
    }
    if not records:
        raise SidelightError(
            f"{path} has a caption for none of the pictures that the posts name. "
            "Set captions.file to this corpus's captions."
        )
    log.info("captions: %d of %d pictures have one in %s", len(records), len(pictures), path)
    write_ready("captions", params, records)
