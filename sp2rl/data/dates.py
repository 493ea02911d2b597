"""Dates as seconds since 1970, and clock times as seconds since midnight."""

import re
from collections.abc import Iterable
from datetime import datetime

from sp2rl.features.quantities import as_number

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_YEAR_FIRST = r"\d{4}(?:[-/.]\d\d?[-/.]\d\d?|-0[1-9]|-1[0-2])"
_YEAR_LAST = re.compile(r"(\d\d?)[-/](\d\d?)[-/]\d\d(?:\d\d)?|(\d\d?)\.(\d\d?)\.\d{4}")
_NAMED = rf"(?:[a-z]{{3,9}}, )?(?:\d\d?[- ])?{_MONTH}\.?[- ](?:\d\d?,? )?\d\d(?:\d\d)?"
_TIME = r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([ap])m)?"
_ZONE = r" ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"
DATE = re.compile(rf"({_YEAR_FIRST}|{_YEAR_LAST.pattern}|{_NAMED})([T ,]+\d\d?:.*)?", re.IGNORECASE)
CLOCK = re.compile(_TIME, re.IGNORECASE)
_TIME_OF_DATE = re.compile(rf"[T ,]+{_TIME}(?:{_ZONE})?", re.IGNORECASE)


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
    """Raises a ValueError for a date that is impossible, or that can be read in two ways."""
    cell, time = date[0], date.groups()[-1]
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
    hours = int(clock[1]) % 12 + 12 * (clock[4] in "pP") if clock[4] else int(clock[1])
    return 3600 * hours + 60 * int(clock[2]) + float((clock[3] or "0").replace(",", "."))
