"""Entities and relations from posts that come with a picture."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    # In the checkout, these folders lie beside this one until they are installed.
    from .app.api import Extractor, load  # pyright: ignore[reportMissingImports]
    from .corpus.errors import SidelightError  # pyright: ignore[reportMissingImports]
    from .corpus.post import Entity, Post, Relation  # pyright: ignore[reportMissingImports]

__all__ = ["Entity", "Extractor", "Post", "Relation", "SidelightError", "load"]

_HOMES = {
    "Extractor": ".app.api",
    "load": ".app.api",
    "SidelightError": ".corpus.errors",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import sidelight` does not wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, ".corpus.post"), __name__), name)
