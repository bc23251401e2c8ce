"""Words to token ids, and token ids to overlapping windows."""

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
from ..features.words import TokenIds


class WordTokenizer:
    """Tokenizes each word alone, as if after a space, so that spacing never changes a token."""

    def __init__(self, tokenizer: Tokenizer, *, first: int, last: int, unknown: int) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.backend, self.first, self.last, self.unknown = tokenizer, first, last, unknown
        self.encode = lru_cache(maxsize=1 << 17)(self._encode)

    @classmethod
    def of_encoder(cls, folder: Path) -> "WordTokenizer":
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

    def _encode(self, word: str) -> TokenIds:
        ids = self.backend.encode(" " + word, add_special_tokens=False).ids
        # BERT gives no token for some words, which would shift every later label.
        return tuple(ids) or (self.unknown,)


@dataclass(frozen=True)
class Window:
    """The encoder reads the words in `seen`, and gives the states of those in `kept`."""

    seen: range
    kept: range


def split_windows(lengths: Sequence[int], max_length: int) -> list[Window]:
    """Windows that overlap by a quarter, over words of these lengths, none above the maximum."""
    starts = [0, *accumulate(lengths)]
    windows, first, kept = [], 0, 0
    while True:
        end = bisect_right(starts, starts[first] + max_length) - 1
        if end == len(lengths):
            return [*windows, Window(range(first, end), range(kept, end))]
        # Far enough back for context, and yet so that the next window holds a new word.
        reach_back = max(starts[end] - max_length // 4, starts[end + 1] - max_length)
        following = max(first + 1, bisect_left(starts, reach_back))
        # A word in the overlap is taken from the window in which it has more context.
        middle = max(kept, (following + end + 1) // 2)
        windows.append(Window(range(first, end), range(kept, middle)))
        first, kept = following, middle
