"""Tags per token to spans, as conlleval and seqeval's default mode read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from .errors import SidelightError
from .post import Entity


@dataclass(frozen=True)
class Span:
    """Tokens from `start` up to, but without, `end`."""

    start: int
    end: int
    label: str | None


def is_tag(text: str) -> bool:
    return text == "O" or (len(text) > 2 and text[0] in "BIESLU" and text[1] == "-")


def tags_to_spans(tags: Sequence[str]) -> list[Span]:
    """Reads BIO, IOB1, BIOES and BILOU. An inner tag that continues nothing starts an entity."""
    spans: list[Span] = []
    open_label = None
    for index, tag in enumerate(tags):
        if not is_tag(tag):
            raise SidelightError(f"{tag!r} is not a tag. Tags look like O, B-PER or I-PER.")
        kind, label = tag[0], tag[2:]
        if kind in "IEL" and label == open_label:
            spans[-1] = Span(spans[-1].start, index + 1, label)
        elif kind != "O":
            spans.append(Span(index, index + 1, label))
        open_label = label if kind in "BI" else None
    return spans


def join_tokens(tokens: Sequence[str], spans: Sequence[Span]) -> tuple[str, tuple[Entity, ...]]:
    """The tokens joined by one space, and the spans as entities in that text."""
    starts = [0, *accumulate(len(token) + 1 for token in tokens)]
    return " ".join(tokens), tuple(
        Entity(starts[span.start], starts[span.end] - 1, span.label) for span in spans
    )
