"""The `corpus` and `prepare` sections of params.yaml."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .readers.reading import Reading
from .section import Section

SPLITS = ("train", "dev", "test")


class CorpusSettings(Section):
    name: Literal["twitter2015", "twitter2017", "mnre"] | None = None
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    images: str | None = None
    tags: list[str] | None = None
    encoding: str | None = None

    @model_validator(mode="after")
    def _has_training_posts(self) -> Self:
        if not (self.name or self.train):
            raise ValueError("set corpus.train to a file, or corpus.name to a benchmark")
        if self.name and (self.train or self.dev or self.test):
            raise ValueError(
                "corpus.name brings its own splits, so set corpus.train, dev and test to null, "
                "and corpus.images too unless it holds that benchmark's pictures"
            )
        self.reading()
        return self

    def reading(self) -> Reading:
        return Reading(tags=self.tags, encoding=self.encoding)


class PrepareSettings(Section):
    held_out: float = Field(default=0.1, gt=0, lt=0.5)
    train_fraction: float = Field(default=1.0, gt=0, le=1)
    seed: int = Field(default=0, ge=0)
