"""Progress bars on standard error, shown only where a caller has asked for them."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

_SECONDS_APART = 30
_shown = ContextVar("progress shown", default=False)


@contextmanager
def shown(on: bool = True) -> Iterator[None]:
    """Show the progress of the work inside this block."""
    token = _shown.set(on or _shown.get())
    try:
        yield
    finally:
        _shown.reset(token)


@contextmanager
def bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yields a function that advances the bar. A log file gets `note`s alone."""
    with _display(own_figures=False) as display:
        job = display and display.add_task(description.replace("[", "\\["), total=total)
        yield lambda amount: display and display.advance(job, amount)


def _display(own_figures: bool) -> AbstractContextManager[Any]:
    """Rich's display on a terminal, and else None. With `own_figures` it adds none to the bar."""
    if not (_shown.get() and sys.stderr.isatty()):
        return nullcontext()
    from rich.console import Console
    from rich.progress import Progress

    columns = Progress.get_default_columns()[: 2 if own_figures else None]
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


class TimeLeft:
    """Shows how long a job will still take, from its pace so far: on a bar, or in a log's lines."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None
        self._noted = time.monotonic()

    @contextmanager
    def shown(self, stage: str) -> Iterator[Callable[[float], None]]:
        """Yields a function that is told which share of the whole job is done."""
        with _display(own_figures=True) as display:
            job = display and display.add_task(stage, total=1.0)

            def report(share: float) -> None:
                now = time.monotonic()
                self._first = self._first or (now, share)  # The first step may have had to compile.
                if share > self._first[1]:
                    left = (now - self._first[0]) * (1 - share) / (share - self._first[1])
                    line = f"{stage}: {share:.0%} done, {timedelta(seconds=round(left))} left"
                    if display:
                        display.update(job, completed=share, description=line)
                    elif now - self._noted > _SECONDS_APART:
                        self._noted = now
                        say(line)

            yield report


def note(**figures: object) -> None:
    """Print one line of named figures, such as a row of a learner's history."""
    parts = (
        f"{name.replace('_', ' ')} {format(value, '.4g' if isinstance(value, float) else '')}"
        for name, value in figures.items()
        if value is not None
    )
    say(", ".join(parts))


def say(line: str) -> None:
    if _shown.get():
        print(line, file=sys.stderr)
