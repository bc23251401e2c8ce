"""One vector per picture, from the image tower of a model that was trained on captions."""

from typing import Any, ClassVar, Literal

from ..declaration import Feature, Input, Precision
from ..record import Extract


class Embeddings(Feature):
    """Each picture's embedding."""

    version = 1
    inputs: ClassVar = {"embedding": Input("vector")}

    backend: Literal["transformers", "none"] = "transformers"
    model: str = "google/siglip-base-patch16-224"
    precision: Precision = "int8"

    def load(self, weights: Any, device: Any) -> Extract:
        from ..image_tower import load_image_tower
        from ..runtime import Runtime

        runtime = Runtime.of(self.precision, device)
        tower = load_image_tower(weights, "embeddings.model", runtime, layers=False)
        return lambda pictures: [{"vector": vector} for vector in tower(pictures)]
