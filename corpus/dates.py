"""The days of the dates in an export, however they are spelt."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Literal

from dateutil import parser

from .errors import SidelightError

DateOrder = Literal["day-first", "month-first"]

# Neither the month nor the year stands out, so it is a day and a month in either order.
_NUMERIC = re.compile(r"(?<![\w:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_SEPARATORS = str.maketrans({"年": "-", "月": "-", "日": " ", "·": " ", "\u202f": " ", "\xa0": " "})
# A part that the text lacks is taken from these, which differ in each.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
# The days that spreadsheets count, and Unix time in seconds and in milliseconds: 1968 to 2064.
_COUNTS = (
    (25e3, 6e4, datetime(1899, 12, 30), timedelta(days=1)),
    (1e8, 3e9, datetime(1970, 1, 1), timedelta(seconds=1)),
    (1e11, 3e12, datetime(1970, 1, 1), timedelta(milliseconds=1)),
)


def days_of(dates: Mapping[str, str], order: DateOrder | None = None) -> dict[str, date]:
    """`dates` says where each text stands. A day is the one written, whatever the time zone."""
    day_first, days = (order or _order_of(dates)) == "day-first", {}
    for text, location in dates.items():
        if not (day := _day(text.translate(_SEPARATORS).strip(), day_first)):
            problem = f"no {order} date" if order and _NUMERIC.search(text) else "no whole date"
            raise SidelightError(
                f"{location}: {text!r:.60} is {problem}. Spell it as 2024-03-31, or name another "
                "column in --date-column."
            )
        days[text] = day
    return days


def _order_of(dates: Mapping[str, str]) -> DateOrder:
    examples = {}
    for text, location in dates.items():
        if (match := _NUMERIC.search(text)) and (one := int(match[1])) != (two := int(match[3])):
            kind = "day-first" if one > 12 else "month-first" if two > 12 else "either"
            examples.setdefault(kind, f"{text!r:.40} ({location})")
    if {"day-first", "month-first"} <= examples.keys():
        raise SidelightError(
            f"{examples['day-first']} is day-first, and {examples['month-first']} is month-first. "
            "Spell all dates alike."
        )
    if examples.keys() == {"either"}:
        raise SidelightError(
            f"The dates, such as {examples['either']}, could be day-first or month-first. Say "
            "which, with --date-order day-first or --date-order month-first."
        )
    return "day-first" if "day-first" in examples else "month-first"


def _day(text: str, day_first: bool) -> date | None:
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        for low, high, start, unit in _COUNTS:
            if low <= number < high:
                return (start + number * unit).date()
    with suppress(ValueError):
        return datetime.fromisoformat(text).date()
    numeric = _NUMERIC.search(text)
    try:
        one, other = (
            parser.parse(text, default=d, dayfirst=day_first and bool(numeric), ignoretz=True)
            for d in _DEFAULTS
        )
    except (ValueError, OverflowError):
        return None
    # dateutil turns the order round where the given one cannot hold.
    turned = numeric and one.day != int(numeric[1 if day_first else 3])
    return one.date() if one == other and not turned else None
