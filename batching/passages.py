"""A passage is what the encoder reads in one go: a post, or a post with two entities marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from torch import Tensor

from ..corpus.picture_manifest import PictureKeys
from ..corpus.post import Entity
from ..corpus.words import Words
from ..features.words import TokenIds


@dataclass(frozen=True)
class Passage:
    """`similar` is (words, m). A word with no token_ids stands for the window's [CLS] token."""

    token_ids: list[TokenIds]
    similar: Tensor | None = None
    pictures: PictureKeys = ()

    @property
    def tokens(self) -> int:
        return sum(map(len, self.token_ids)) + 2


@dataclass(frozen=True)
class Candidate:
    """Two of a post's entities, by their indices in its list and by their words, in text order."""

    first: int
    second: int
    first_words: range
    second_words: range


def candidates(words: Words, entities: Sequence[Entity], reach: int) -> Iterator[Candidate]:
    """The pairs with at most `reach` words between them, whatever order the entities came in."""
    order = sorted(range(len(entities)), key=lambda e: (entities[e].span, entities[e].label or ""))
    covered = [
        (index, found) for index in order if (found := words.covering(*entities[index].span))
    ]
    for rank, (first, first_words) in enumerate(covered):
        for later in range(rank + 1, len(covered)):
            second, second_words = covered[later]
            if second_words.start - first_words.stop > reach:
                break
            yield Candidate(first, second, first_words, second_words)


def with_markers(
    passage: Passage, head: range, tail: range, first_marker: int, max_length: int
) -> Passage:
    """[CLS] and the words, with markers around the head and the tail: the input of eq. 17.

    If they exceed one window, the words that are farthest from both entities are left out.
    """
    edges = (head[0], head[-1], tail[0], tail[-1])
    count = len(passage.token_ids)
    near = {
        word
        for edge in edges
        for word in range(max(0, edge - max_length), min(count, edge + max_length))
    }
    kept, left = {}, max_length - len(edges)
    for word in sorted(near, key=lambda word: (min(abs(word - edge) for edge in edges), word)):
        # The four edge words come first, and are cut short if that is what makes them fit.
        token_ids = passage.token_ids[word][
            : (max_length - len(edges)) // len(edges) if word in edges else None
        ]
        if (left := left - len(token_ids)) < 0:
            break
        kept[word] = token_ids
    for marker, word in enumerate(edges):
        opens = marker % 2 == 0
        mark = (first_marker + marker,)
        kept[word] = mark + kept[word] if opens else kept[word] + mark
    order = sorted(kept)
    similar = None if passage.similar is None else passage.similar[[head[0], *order]]
    return Passage([(), *(kept[word] for word in order)], similar, passage.pictures)
