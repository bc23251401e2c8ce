"""The texts of a post's pictures, as the tokens that follow the post in each of its windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from ..corpus.words import split_words
from ..features.inputs import PictureInputs
from .tokens import WordTokenizer


@dataclass(frozen=True)
class Context:
    """`features` names the texts. `max_length` counts the separator after each one."""

    features: Sequence[str] = ()
    max_length: int = 0

    def token_ids(self, pictures: Sequence[PictureInputs], tokenizer: WordTokenizer) -> list[int]:
        """Each text gets an equal share of the length, and passes on what it does not use."""
        texts = (picture.texts.get(name, "") for name in self.features for picture in pictures)
        words = (split_words(text).forms[: self.max_length] for text in texts)
        encoded = [list(chain.from_iterable(map(tokenizer.encode, some))) for some in words if some]
        left = self.max_length
        for rank, ids in enumerate(sorted(encoded, key=len)):
            del ids[max(0, left // (len(encoded) - rank) - 1) :]
            left -= len(ids) + bool(ids)
        return [token for ids in encoded if ids for token in (*ids, tokenizer.last)]
