"""The errors that a user's mistake raises; the command line prints them as one line."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral, Real


class InputError(ValueError):
    """Data, a setting or a file that sp2rl cannot use. The message names the place and the cause."""


class TaskError(InputError):
    """A task that breaks its contract."""


class NotFittedError(InputError, AttributeError):
    """A model used before `fit`."""


@contextmanager
def blamed_on(place: str) -> Iterator[None]:
    """Put `place`, if there is one, before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Refuse an unknown name, and suggest the nearest valid one."""
    if isinstance(value, str) and value in choices:
        return
    nearest = get_close_matches(str(value).lower(), list(choices), n=1)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    raise InputError(f"unknown {what} {value!r}; {hint}choices: {', '.join(choices) or 'none'}")


def check_integer(name: str, value: object, low: int, high: float = float("inf")) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number {_span(low, high)}, not {value!r}")


def check_number(name: str, value: object, low: float, high: float = float("inf")) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number {_span(low, high)}, not {value!r}")


def check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")


def _span(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == float("inf") else f"from {low:,} to {high:,}"
