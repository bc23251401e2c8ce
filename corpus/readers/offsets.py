"""Offsets that count UTF-16 units, as a browser's do, to offsets that count code points."""

from bisect import bisect_left
from itertools import accumulate

from ..errors import SidelightError


class Utf16:
    def __init__(self, text: str) -> None:
        self._units = [0, *accumulate(1 + (ord(character) > 0xFFFF) for character in text)]

    def span(self, start: int, end: int) -> tuple[int, int]:
        """An edge that falls inside an emoji moves to its end."""
        if not 0 <= start < end <= self._units[-1]:
            raise SidelightError(
                f"the entity {start}-{end} is empty or outside the text, which has "
                f"{self._units[-1]} UTF-16 units."
            )
        return bisect_left(self._units, start), bisect_left(self._units, end)
