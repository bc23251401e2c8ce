"""Text to words, by one rule for corpora and for raw posts.

Punctuation always stands alone, so `#Leeds` and `# Leeds`, or `Jordan's` and `Jordan 's`, give the
same words. A model trained on a tokenised corpus therefore sees raw posts as it saw the corpus.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LINK = r"(?P<link>https?://[!-~]*[A-Za-z0-9/_=-])"
_VISIBLE = r"(?![\s\p{Cf}\p{Cc}])\X"
_RUN = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}_]--[{_UNSPACED}]]{{0,63}}"
_BY_WORD = regex.compile(f"{_LINK}|{_RUN}|{_VISIBLE}", regex.V1)
_BY_CHARACTER = regex.compile(f"{_LINK}|{_VISIBLE}", regex.V1)
_UNSPACED_LETTER = regex.compile(f"[{_UNSPACED}]")
_LETTER = regex.compile(r"\p{L}")


@dataclass(frozen=True)
class Words:
    """Where each word stands in the text, and what the encoder reads for it."""

    starts: list[int]
    ends: list[int]
    forms: list[str]

    def __len__(self) -> int:
        return len(self.starts)

    def covering(self, start: int, end: int) -> range:
        """The words that a span of characters touches."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))


def split_words(text: str) -> Words:
    # Corpora in scripts without spaces tag each character, digits and Latin letters included.
    unspaced = len(_UNSPACED_LETTER.findall(text))
    mostly_unspaced = unspaced > 0 and 2 * unspaced > len(_LETTER.findall(text))
    matches = list((_BY_CHARACTER if mostly_unspaced else _BY_WORD).finditer(text))
    return Words(
        starts=[match.start() for match in matches],
        ends=[match.end() for match in matches],
        # A link's random letters would cost a dozen tokens and tell nothing.
        forms=["http" if match["link"] else _form(match[0]) for match in matches],
    )


def encodable(text: str) -> str:
    """Without the lone surrogate that half an emoji leaves, which UTF-8 and tokenisers refuse."""
    return text.encode("utf-8", "replace").decode()


def _form(word: str) -> str:
    # A Mac may save é as e and an accent, which an encoder would read as another word.
    return word if word.isascii() else unicodedata.normalize("NFC", encodable(word))
