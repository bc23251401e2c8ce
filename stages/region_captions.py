"""A sentence per crop: the detector's class name, or a captioner's."""

from ..features.record import label_captions
from ..features.store import Store
from . import layout
from .extraction import extract_pictures, write_features, write_ready
from .params import Params


def run(params: Params) -> None:
    regions = Store(layout.features("regions"))
    if params.region_captions.backend == "label":
        records = {key: label_captions(regions.get(key, "labels") or {}) for key in regions.keys}
        write_ready("region_captions", params, records)
    elif regions.keys:
        extract_pictures("region_captions", params, with_boxes=True)
    else:
        write_features("region_captions", params, {})
