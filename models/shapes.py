"""The sizes and labels that a network is built for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Widths:
    """The last axis of each cached feature. None where the project has no such feature."""

    scene: int | None = None
    regions: int | None = None
    grid: int | None = None
    vit: int | None = None
    vit_layers: int | None = None
    captions: int | None = None
    words: int | None = None


@dataclass(frozen=True)
class Labels:
    """A head exists only if it has labels. `relations` leaves out the label for unrelated pairs."""

    entities: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()

    @property
    def tags(self) -> list[str]:
        return ["O", *(f"{kind}-{label}" for label in self.entities for kind in "BI")]
