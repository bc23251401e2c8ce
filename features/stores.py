"""All that is known of a picture, gathered from the stores of a model's features."""

from collections.abc import Mapping
from typing import Any

from ..corpus.hashing import digest
from .declaration import Feature, TextFeature
from .description import READABLE_FIELDS, ImageDescription, describe
from .inputs import PictureInputs, gather_inputs
from .store import Store


class FeatureStores:
    """Stores that hold nothing are left out."""

    def __init__(self, features: Mapping[str, Feature], stores: Mapping[str, Store]) -> None:
        self.stores = {name: store for name, store in stores.items() if store}
        self.features = {name: features[name] for name in self.stores}
        self._fields = {name: set() for name in self.stores}
        for name, feature in self.features.items():
            self._fields[name] |= {
                f for i in feature.inputs.values() for f in (i.field, i.scale) if f
            }
            for source in (
                feature.reads.keys() & self.stores if isinstance(feature, TextFeature) else ()
            ):
                self._fields[source].add("text")

    @property
    def provenance(self) -> dict[str, dict[str, Any]]:
        return {name: store.provenance for name, store in self.stores.items()}

    def __contains__(self, key: str) -> bool:
        return any(key in store for store in self.stores.values())

    def inputs(self, key: str) -> PictureInputs:
        records = {name: store.get(key, *self._fields[name]) for name, store in self.stores.items()}
        return gather_inputs(
            self.features, records, lambda name, text: self.stores[name].get(digest(text))
        )

    def describe(self, key: str) -> ImageDescription:
        return describe(
            {name: store.get(key, *READABLE_FIELDS) for name, store in self.stores.items()}
        )
