"""What the later stages read: a prepared split, and feature stores that are not stale."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..corpus.hashing import digest
from ..corpus.picture_manifest import PictureKeys, PictureManifest
from ..corpus.post import Post, load_posts
from ..features.declaration import Feature, TextFeature
from ..features.registry import BUILT_IN
from ..features.spec import ExtractorSpec
from ..features.store import Store
from ..features.stores import FeatureStores
from ..models.labels import scorable
from ..models.shapes import Labels
from . import layout
from .manifest import SourceManifest
from .params import Params
from .pipeline import PLUGIN_STAGES


def load_split(split: str, features: FeatureStores | Store) -> tuple[list[Post], list[PictureKeys]]:
    """The posts, and the keys of those of their pictures that `features` has."""
    posts, pictures = load_posts(layout.posts(split)), PictureManifest.load(layout.PICTURES)
    return posts, [tuple(key for key in pictures.keys_of(p) if key in features) for p in posts]


def load_held_out(
    split: str, features: FeatureStores, labels: Labels
) -> tuple[list[Post], list[PictureKeys]]:
    """Dev or test, for a model with these labels."""
    posts, keys = load_split(split, features)
    return scorable(posts, load_posts(layout.posts("train")), labels), keys


def open_store(name: str) -> Store:
    return Store(layout.features(name), name if name in BUILT_IN else f"{PLUGIN_STAGES}@{name}")


def open_features(params: Params, names: Iterable[str]) -> FeatureStores:
    """DVC keeps the stores fresh, unless a stage runs alone or a file was copied in."""
    features = {name: params.feature(name) for name in names if name in params.feature_names}
    stores = {name: open_store(name) for name in features}
    for name, store in stores.items():
        header = header_of(name, params, upstream_stores(features[name], params))
        if not is_reusable(store, header):
            raise store.refusal("was made with other settings, or by another version")
        if store.header["corpus"] != header["corpus"]:
            raise store.refusal("was made from other pictures")
    return FeatureStores(features, stores)


def upstream_stores(feature: Feature, params: Params) -> dict[str, Store]:
    return {name: open_store(name) for name in feature.reads if params.is_on(name)}


def header_of(name: str, params: Params, upstream: Mapping[str, Store]) -> dict[str, Any]:
    """`sources` hashes what each record depends on besides the settings, and `corpus` the rest."""
    feature, files = params.feature(name), SourceManifest.load(layout.SOURCE_MANIFEST).files
    sources: list[Any] = [
        state.content for key, state in files.items() if key.startswith(f"{name}.")
    ]
    if not isinstance(feature, TextFeature):  # Whose records go by the text, whatever made it.
        sources += [
            [store.header.get(k) for k in ("provenance", "sources")] for store in upstream.values()
        ]
    pictures = PictureManifest.load(layout.PICTURES).names
    return {
        "provenance": ExtractorSpec(name, feature).provenance,
        "sources": digest(sources),
        "corpus": digest([pictures, [list(store.shards) for store in upstream.values()]]),
    }


def is_reusable(store: Store, header: Mapping[str, Any]) -> bool:
    """Whether the store's records are what the extractor of `header` would compute."""
    stored, wanted = store.header.get("provenance", {}), header["provenance"]
    return store.header.get("sources") == header["sources"] and all(
        stored.get(key) == wanted.get(key) for key in ("version", "settings", "extractor")
    )
