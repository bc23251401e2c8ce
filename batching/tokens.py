"""Words to the encoder's pieces, and pieces to overlapping windows."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from ..corpus.errors import SidelightError
from ..features.weights import loading

Pieces = tuple[int, ...]


class Speller:
    """Spells each word on its own, as if after a space, so that spacing never changes a piece."""

    def __init__(self, tokenizer: Tokenizer, *, first: int, last: int, unknown: int) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.tokenizer, self.first, self.last, self.unknown = tokenizer, first, last, unknown
        self.spell = lru_cache(maxsize=1 << 17)(self._spell)

    @classmethod
    def of_encoder(cls, folder: Path) -> "Speller":
        from transformers import AutoTokenizer

        with loading(folder, "model.encoder"):
            stock: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            ids = (stock.cls_token_id, stock.sep_token_id, stock.unk_token_id)
            backend = stock.backend_tokenizer
        if None in ids or len(stock) <= len(stock.all_special_ids):
            raise SidelightError(
                f"{folder} has no tokeniser that fits model.encoder. Add its files."
            )
        return cls(backend, first=ids[0], last=ids[1], unknown=ids[2])

    @property
    def special(self) -> dict[str, int]:
        return {"first": self.first, "last": self.last, "unknown": self.unknown}

    def _spell(self, word: str) -> Pieces:
        ids = self.tokenizer.encode(" " + word, add_special_tokens=False).ids
        # BERT gives no piece for some words, which would shift every later label.
        return tuple(ids) or (self.unknown,)


@dataclass(frozen=True)
class Window:
    """The encoder reads the words in `seen`, and gives the states of those in `kept`."""

    seen: range
    kept: range


def split_windows(lengths: Sequence[int], room: int) -> list[Window]:
    """Cover words of these lengths, none above `room`, with windows that overlap by a quarter."""
    starts = [0, *accumulate(lengths)]
    windows, first, kept = [], 0, 0
    while True:
        end = bisect_right(starts, starts[first] + room) - 1
        if end == len(lengths):
            return [*windows, Window(range(first, end), range(kept, end))]
        # Far enough back for context, and yet so that the next window holds a new word.
        reach_back = max(starts[end] - room // 4, starts[end + 1] - room)
        following = max(first + 1, bisect_left(starts, reach_back))
        # A word in the overlap is taken from the window in which it has more context.
        middle = max(kept, (following + end + 1) // 2)
        windows.append(Window(range(first, end), range(kept, middle)))
        first, kept = following, middle
