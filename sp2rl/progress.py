"""Progress bars on standard error, shown only where a caller has asked for them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
    if not (_shown.get() and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        job = display.add_task(escape(description), total=total)
        yield lambda amount: display.advance(job, amount)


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
