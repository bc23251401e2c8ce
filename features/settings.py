"""The `words`, `bank` and `features` sections of params.yaml. Nothing here imports torch."""

from typing import Literal

from pydantic import ConfigDict, Field

from ..corpus.plugins import PLUGIN_NAME
from ..corpus.section import Section


class WordsSettings(Section):
    backend: Literal["embeddings", "none"] = "embeddings"
    neighbours: int = Field(default=5, ge=1, le=100)


class BankSettings(Section):
    backend: Literal["faiss", "none"] = "faiss"


class PluginSettings(Section):
    """A feature of the user's. Its class checks the other keys, once it is imported."""

    model_config = ConfigDict(extra="allow")

    extractor: str = Field(pattern=f"^{PLUGIN_NAME}$")
