"""The `evaluate` section of params.yaml."""

from pydantic import Field

from ..corpus.section import Section


class EvaluateSettings(Section):
    seed: int = Field(default=0, ge=0)
    resamples: int = Field(default=2000, ge=100, le=100_000)
