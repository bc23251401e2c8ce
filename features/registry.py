"""The list of the built-in features, and finding any feature's declaration."""

from importlib import import_module

from ..corpus.errors import SidelightError
from ..corpus.plugins import import_class
from .declaration import Feature

# Each is a file in extractors/, and comes after those that it reads.
NAMES = (
    "thumbnails",
    "captions",
    "regions",
    "region_captions",
    "grids",
    "vit",
    "caption_vectors",
    "ocr",
    "embeddings",
)
BUILT_IN: dict[str, type[Feature]] = {
    name: getattr(import_module(f".extractors.{name}", __package__), name.title().replace("_", ""))
    for name in NAMES
}


def declaration_of(name: str, extractor: str | None) -> type[Feature]:
    """`extractor` names a class of the user's, and importing it runs their code."""
    if extractor is None:
        if name not in BUILT_IN:
            raise SidelightError(f"This Sidelight has no feature {name}. Upgrade Sidelight.")
        return BUILT_IN[name]
    setting = f"features.{name}.extractor"
    found = import_class(extractor, setting)
    if not (isinstance(found, type) and issubclass(found, Feature) and found.inputs):
        raise SidelightError(
            f"{setting} is {extractor}, which must be a subclass of sidelight.features.declaration"
            ".Feature that has `inputs`. docs/features.md has an example."
        )
    if unknown := sorted(found.reads.keys() - BUILT_IN.keys()):
        raise SidelightError(f"{extractor} reads {unknown[0]}. Use one of {', '.join(BUILT_IN)}.")
    return found


def plugin_name(feature: Feature) -> str | None:
    """As `my_module:MyFeature`. None for a built-in feature."""
    declaration = type(feature)
    if declaration in BUILT_IN.values():
        return None
    return f"{declaration.__module__}:{declaration.__name__}"
