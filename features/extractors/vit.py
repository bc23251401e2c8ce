"""Every ViT layer, averaged over its tokens (VDAIN, eq. 1-2).

The ViT is frozen and eq. 2 pools before it learns anything, so these vectors lose nothing.
"""

from typing import Any, ClassVar, Literal

from ..declaration import Feature, Input, Precision
from ..record import Extract


class Vit(Feature):
    """Each ViT layer, pooled, for the picture and its crops."""

    version = 1
    reads: ClassVar = {"regions": ("boxes",)}
    inputs: ClassVar = {"vit": Input("layers")}

    backend: Literal["transformers", "none"] = "transformers"
    model: str = "google/siglip-base-patch16-224"
    precision: Precision = "int8"

    def load(self, weights: Any, device: Any) -> Extract:
        from ..image_tower import load_image_tower
        from ..runtime import Runtime

        runtime = Runtime.of(self.precision, device)
        tower = load_image_tower(weights, "vit.model", runtime, layers=True)
        return lambda pictures: [{"layers": layers} for layers in tower(pictures)]
