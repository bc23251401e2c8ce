"""The `corpus` and `prepare` sections of params.yaml."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from .partial import check_types
from .readers.reading import Reading
from .section import Section

SPLITS = ("train", "dev", "test")
Files = str | list[str] | None


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


class CorpusSettings(Section):
    name: Literal["twitter2015", "twitter2017", "mnre", "twitter_fine", "products"] | None = None
    train: Files = None
    dev: Files = None
    test: Files = None
    types: dict[str, list[str]] = Field(default_factory=dict)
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
        files = [file for split in SPLITS for file in self.files(split).values()]
        check_types(self.types, files)
        for split in SPLITS:
            if len(set(named := self.files(split).values())) < len(named):
                raise ValueError(f"corpus.{split} names a file twice. Keep one")
        self.reading()
        return self

    def files(self, split: str) -> dict[str, str]:
        """By key: `corpus.train` is the first training file, and `corpus.train.2` the second."""
        return {
            f"corpus.{split}" + f".{number}" * (number > 1): file
            for number, file in enumerate(listed(getattr(self, split)), start=1)
        }

    def reading(self) -> Reading:
        return Reading(tags=self.tags, encoding=self.encoding)


class PrepareSettings(Section):
    held_out: float = Field(default=0.1, gt=0, lt=0.5)
    train_fraction: float = Field(default=1.0, gt=0, le=1)
    seed: int = Field(default=0, ge=0)
