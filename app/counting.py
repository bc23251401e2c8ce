"""Posts per day, type and name."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from ..corpus.dates import DateOrder, days_of
from ..corpus.errors import SidelightError
from ..corpus.post import Entity, Post, as_whole
from ..corpus.readers import Failure, Reading, read_posts, stream_posts
from ..corpus.readers.reading import find_key

log = logging.getLogger(__name__)

HEADER = ("date", "type", "name", "posts", "only_in_picture")
_DATE_KEYS = ("date", "created_at", "datetime", "timestamp")
_DATE_WORDS = re.compile(r"(?<!up)date|time(?!.?zone)|created|posted|published", re.IGNORECASE)


def plain_name(text: str) -> str:
    return " ".join(re.sub(r"(?<!\w)[#@]+", " ", unicodedata.normalize("NFKC", text)).split())


def read_aliases(path: Path) -> dict[str, str]:
    """Each alias, in lower case, with the name that it finally stands for."""
    layout = f"{path} must be a table with the columns alias and name, such as NYC,New York"
    try:
        rows = read_posts(path, Reading(text_column="alias"))
    except SidelightError as error:
        if "--text-column" not in str(error):
            raise
        raise SidelightError(f"{layout}.") from None
    names: dict[str, str] = {}
    for row in rows:
        name = plain_name(str(row.extra.get(find_key(list(row.extra), ["name"]) or "", "")))
        if not (name and (alias := plain_name(row.text).casefold())):
            raise SidelightError(f"{layout}. The row of {row.text or name!r:.40} lacks one.")
        if names.setdefault(alias, name).casefold() != name.casefold():
            raise SidelightError(
                f"{path}: {row.text} stands for {names[alias]} and {name}. Keep one."
            )
    names |= {name.casefold(): name for name in names.values() if name.casefold() not in names}

    def final(name: str) -> str:
        seen = set()
        while (key := name.casefold()) != (name := names[key]).casefold():
            if key in seen:
                raise SidelightError(f"{path}: {name} is an alias of its own alias. Keep one row.")
            seen.add(key)
        return name

    return {alias: final(alias) for alias in names}


def daily_counts(
    files: Sequence[Path],
    aliases: Mapping[str, str],
    *,
    date_column: str | None = None,
    date_order: DateOrder | None = None,
    min_score: float = 0.0,
) -> list[tuple[Any, ...]]:
    """The rows under `HEADER`. A name counts once per post, and is spelt as it is most often."""
    spellings = defaultdict(Counter[str])

    def names(entities: Sequence[Entity]) -> Iterator[tuple[str, str]]:
        for entity in entities:
            name = plain_name(entity.text)
            if name and (entity.score is None or entity.score >= min_score):
                name = aliases.get(name.casefold(), name)
                spellings[name.casefold()][name] += 1
                yield entity.label or "", name.casefold()

    posts, in_picture = Counter[tuple[date | None, str, str]](), Counter[Any]()
    earlier: set[object] = set()
    for file in files:
        found, dates, identities = [], {}, set()
        for location, when, post in _dated_posts(file, date_column):
            identities.add(identity := (post.id, when, post.text, post.images))
            if identity not in earlier:  # Exports overlap.
                dates.setdefault(when, location)
                found.append((when, set(names(post.entities)), set(names(post.image_entities))))
        earlier |= identities
        if dates.pop("", None):
            blank = sum(not when for when, *_ in found)
            log.warning("%s: %d posts have no date, and are counted under none.", file, blank)
        days = days_of(dates, date_order)
        for when, text, picture in found:
            posts.update((days.get(when), *name) for name in text | picture)
            in_picture.update((days.get(when), *name) for name in picture - text)
    order = sorted(posts, key=lambda key: (key[0] or date.max, -posts[key], key[1:]))
    spelt = {key: counts.most_common(1)[0][0] for key, counts in spellings.items()}
    return [(*key[:2], spelt[key[2]], posts[key], in_picture[key]) for key in order]


def _dated_posts(file: Path, column: str | None) -> Iterator[tuple[str, str, Post]]:
    """Each predicted post with its location and its date, which is empty if it has none."""
    failures, predicted, dated, fields = 0, False, False, {}
    for number, post in enumerate(stream_posts(file, Reading(unlabelled=True)), start=1):
        if isinstance(post, Failure) or not post.entities_labelled:
            failures += 1
            continue
        predicted, fields = True, fields | dict.fromkeys(post.extra)
        key = _date_key(list(post.extra), column, file)
        value, dated = post.extra.get(key or ""), dated or bool(key)
        yield f"{file}, post {number}", "" if value is None else str(as_whole(value)).strip(), post
    if not predicted:
        raise SidelightError(
            f"{file} holds no entities. Give what `sidelight predict` writes as JSON Lines, its "
            "default format."
        )
    if not dated:
        raise SidelightError(
            f"{file} has no column {column or 'of dates'}. The columns are: "
            f"{', '.join(fields) or 'only the text'}. Name the one with the date in --date-column."
        )
    if failures:
        log.warning("%s: %d posts have no prediction, and are not counted.", file, failures)


def _date_key(keys: Sequence[str], column: str | None, file: Path) -> str | None:
    if column or find_key(keys, _DATE_KEYS):
        return find_key(keys, [column] if column else _DATE_KEYS)
    likely = list(filter(_DATE_WORDS.search, keys))
    if len(likely) > 1:
        raise SidelightError(
            f"{file}: the date could be in {' or '.join(likely)}. Name one in --date-column."
        )
    return next(iter(likely), None)
