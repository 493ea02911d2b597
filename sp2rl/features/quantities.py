"""Which of a user's values are quantities, and the number that each stands for."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

NUMBERS = (float, int, Real, np.bool_)
"""The types of numbers. `float` and `int` come first, as they are much quicker to test for."""
QUANTITIES = (*NUMBERS, Decimal, date, time, timedelta, np.datetime64)
"""The types that `as_number` takes."""

_EPOCH = datetime(1970, 1, 1)


def as_number(value: Any) -> float:
    """A quantity as a number. Times are in seconds, and a date without a time zone is in UTC."""
    if type(value) in (float, int, bool):
        return float(value)
    if isinstance(value, np.datetime64):
        value = value - np.datetime64(0, "s")
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, datetime):
        value = value - (_EPOCH.replace(tzinfo=UTC) if value.tzinfo else _EPOCH)
    elif isinstance(value, date):
        value = value - _EPOCH.date()
    elif isinstance(value, time):
        value = datetime.combine(_EPOCH, value, None) - _EPOCH
    return value.total_seconds() if hasattr(value, "total_seconds") else float(value)
