"""Words to token ids, and token ids to overlapping windows."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from tokenizers.models import BPE
from tokenizers.pre_tokenizers import WhitespaceSplit

from ..corpus.errors import SidelightError
from ..features.weights import loading
from ..features.words import TokenIds


class WordTokenizer:
    """Tokenizes each word alone, as if after a space, so that spacing never changes a token."""

    def __init__(
        self, tokenizer: Tokenizer, *, first: int, last: int, unknown: int, size: int | None = None
    ) -> None:
        """With `size`, an id from there on stands for the unknown token."""
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.backend, self.first, self.last, self.unknown = tokenizer, first, last, unknown
        self.size = size or max(tokenizer.get_vocab().values()) + 1
        self.encode = lru_cache(maxsize=1 << 17)(self._encode)

    @classmethod
    def of_encoder(cls, folder: Path) -> "WordTokenizer":
        from transformers import AutoTokenizer

        with loading(folder, "model.encoder"):
            stock: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            ids = (stock.cls_token_id, stock.sep_token_id, stock.unk_token_id)
            backend = (
                _from_fast_bpe(stock) if hasattr(stock, "bpe_ranks") else stock.backend_tokenizer
            )
        if None in ids or len(stock) <= len(stock.all_special_ids):
            raise SidelightError(
                f"{folder} has no tokeniser that fits model.encoder. Add its files."
            )
        return cls(backend, first=ids[0], last=ids[1], unknown=ids[2], size=len(stock))

    @property
    def special(self) -> dict[str, int]:
        return {"first": self.first, "last": self.last, "unknown": self.unknown, "size": self.size}

    def _encode(self, word: str) -> TokenIds:
        ids = self.backend.encode(" " + word, add_special_tokens=False).ids
        # BERT gives no token for some words, which would shift every later label.
        return tuple(token if token < self.size else self.unknown for token in ids) or (
            self.unknown,
        )


def _from_fast_bpe(stock: Any) -> Tokenizer:
    """BERTweet's and PhoBERT's, which transformers has only in Python.

    There a token ends in @@ if its word goes on, and a merge may give one that has no id.
    """
    if type(stock).__name__ not in ("BertweetTokenizer", "PhobertTokenizer"):
        raise ValueError(f"the tokenizers library cannot run its {type(stock).__name__}")
    vocabulary = {
        token[:-2] if token.endswith("@@") else f"{token}</w>": number
        for token, number in stock.encoder.items()
    }
    merges = sorted((pair for pair in stock.bpe_ranks if len(pair) == 2), key=stock.bpe_ranks.get)
    pieces = {piece for pair in merges for piece in (*pair, "".join(pair))} - vocabulary.keys()
    vocabulary |= {piece: number for number, piece in enumerate(sorted(pieces), len(stock))}
    unknown = f"{stock.unk_token}</w>"
    tokenizer = Tokenizer(BPE(vocabulary, merges, unk_token=unknown, end_of_word_suffix="</w>"))
    tokenizer.pre_tokenizer = WhitespaceSplit()
    return tokenizer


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
