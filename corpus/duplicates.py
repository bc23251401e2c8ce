"""Near-duplicate texts, and pictures that stand for many posts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

# Tokenised corpora put spaces into a retweet's prefix.
_RETWEET = re.compile(r"^(\s*rt\s*@\s*\w+\s*:?)+")
_LINK = re.compile(r"(https?://|www\.|pic\.twitter\.com/)[!-~]*")
_INVISIBLE = re.compile(r"[\s\u200b\ufeff]+")


def normalised(text: str) -> str:
    """Equal for texts that differ only by links, a retweet's prefix, letter case or spacing."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _INVISIBLE.sub("", _RETWEET.sub("", _LINK.sub("", folded)))


def shared_widely(uses: Iterable[tuple[str | None, str]], fewest: float) -> dict[str, int]:
    """Of pairs of a thing and its user, the things with at least `fewest` different users."""
    users = defaultdict(set)
    for shared, user in uses:
        if shared:
            users[shared].add(user)
    return {shared: len(names) for shared, names in users.items() if len(names) >= fewest}
