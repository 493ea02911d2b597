"""Dates as seconds since 1970, and clock times as seconds since midnight."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime

from sp2rl.features.quantities import as_number
from sp2rl.features.spellings import MONTH_STEM, YEAR

_MONTH = MONTH_STEM + "[a-z]{0,6}"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,?"
_YEAR_FIRST = r"\d{4}(?:[-/.]\d\d?[-/.]\d\d?|-0[1-9]|-1[0-2])"
_YEAR_LAST = re.compile(r"(\d\d?)[-/](\d\d?)[-/]\d\d(?:\d\d)?|(\d\d?)\.(\d\d?)\.\d{4}")
_NAMED = rf"(?:{_WEEKDAY} )?(?:\d\d?[- ])?{_MONTH}\.?[- ](?:\d\d?,? )?\d\d(?:\d\d)?"
_TIME = r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([ap])m)?"
_ZONE = r" ?(?:Z|[-+]\d\d(?::?\d\d)?)"
_DATE = re.compile(
    rf"({_YEAR_FIRST}|{_YEAR_LAST.pattern}|{_NAMED})([T ,]+\d\d?:.*)?", re.IGNORECASE
)
CLOCK = re.compile(_TIME, re.IGNORECASE)
_TIME_OF_DATE = re.compile(rf"[T ,]+{_TIME}(?:{_ZONE})?", re.IGNORECASE)
# As ctime and Twitter write them, with the year last, and as the logs of web servers do.
_CTIME = re.compile(rf"{_WEEKDAY} ({_MONTH}) +(\d\d?) (\d\d?:.*) (\d{{4}})", re.IGNORECASE)
_LOGGED = re.compile(rf"\[?(\d\d?)/({_MONTH})/(\d{{4}}):([^]]*)]?", re.IGNORECASE)
_YEAR = re.compile(rf"(?<!\d){YEAR}(?!\d)")
_MONTH_OR_TIME = re.compile(rf"\b{_MONTH}\b|\d:\d\d", re.IGNORECASE)
# Hours from UTC. The American names are those of RFC 5322. IST is left out, as three zones have it.
_ZONES = (
    {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
    | {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
    | {"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
)
_ZONE_NAME = re.compile(
    rf"(?:GMT|UTC)([-+]\d\d:?\d\d)(?: \(.*\))?|(?<![a-z])({'|'.join(_ZONES)})\b", re.IGNORECASE
)


def match_date(cell: str) -> re.Match[str] | None:
    """The match of a cell that is a date in a known form, for `date_seconds`, or None."""
    if stamp := _CTIME.fullmatch(cell):
        cell = stamp.expand(r"\2 \1 \4 \3")
    elif stamp := _LOGGED.fullmatch(cell):
        cell = stamp.expand(r"\1 \2 \3 \4")
    return _DATE.fullmatch(cell)


def looks_like_date(cell: str) -> bool:
    """Whether a short cell has a year, and a month's name or a time, in whatever form."""
    return len(cell) <= 60 and bool(_YEAR.search(cell) and _MONTH_OR_TIME.search(cell))


def with_offset(text: str) -> str:
    """The text with +0100 in place of CET or GMT+0100."""
    return _ZONE_NAME.sub(lambda zone: zone[1] or f"{_ZONES[zone[2].upper()]:+03}00", text)


def lack_order(cells: Collection[str]) -> bool:
    """Whether these have dates such as 01/02/2024, and none that shows which is the day."""
    found = list(filter(_YEAR_LAST.match, cells))
    return bool(found) and all(is_day_first([cell]) is None for cell in found)


def is_day_first(cells: Iterable[str]) -> bool | None:
    """Whether a column writes 01/02/2024 for 1 February. None if its dates do not show it."""
    orders = set()
    for match in filter(None, map(_YEAR_LAST.match, cells)):
        if match[3] or int(match[1]) > 12:  # With points, the day comes first everywhere.
            orders.add(True)
        elif int(match[2]) > 12:
            orders.add(False)
    return orders.pop() if len(orders) == 1 else None


def date_seconds(date: re.Match[str], day_first: bool | None) -> float:
    """A date's seconds since 1970. Raises a `ValueError` if it is impossible or ambiguous."""
    cell, time = with_offset(date[0]), with_offset(date.groups()[-1] or "")
    year_last = bool(_YEAR_LAST.match(cell))
    if not re.search(r"\d{4}", date[1]) or (time and not _TIME_OF_DATE.fullmatch(time)):
        raise ValueError("its century or its time zone is not known")
    if year_last and (day_first is None or is_day_first([cell]) not in (None, day_first)):
        raise ValueError("the day cannot be told from the month")
    try:
        return as_number(datetime.fromisoformat(cell))
    except ValueError:
        from dateutil.parser import parse

        return as_number(parse(cell, dayfirst=year_last and day_first, default=datetime.min))


def clock_seconds(clock: re.Match[str]) -> float:
    """The seconds since midnight of a match of `CLOCK`."""
    hours = int(clock[1]) % 12 + 12 * (clock[4] in "pP") if clock[4] else int(clock[1])
    return 3600 * hours + 60 * int(clock[2]) + float((clock[3] or "0").replace(",", "."))
