"""Token vectors for each distinct caption."""

from functools import partial

from ..features.jobs import Job
from ..features.store import Store
from ..features.visuals import caption_key, texts_of
from . import layout
from .extraction import write_features
from .params import Params


def run(params: Params) -> None:
    jobs = {}
    for stage in ("captions", "region_captions") if params.is_on("caption_vectors") else ():
        store = Store(layout.features(stage))
        for text in (text for key in store.keys for text in texts_of(store.get(key)) if text):
            jobs[caption_key(text)] = Job(caption_key(text), partial(str, text))
    write_features("caption_vectors", params, dict(sorted(jobs.items())))
