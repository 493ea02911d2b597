"""Keep a command from writing over a file that it reads, whatever name each goes by."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from sp2rl.errors import InputError

_outputs: ContextVar[dict[tuple[int, int], str]] = ContextVar("outputs")


@contextmanager
def writing_to(output: str | None) -> Iterator[None]:
    """Inside this block, `check_source` refuses `output`. None is standard output."""
    identity = _identity(1 if output is None else output)
    token = _outputs.set({identity: output or "standard output"} if identity else {})
    try:
        yield
    finally:
        _outputs.reset(token)


def check_source(path: str) -> None:
    """For a file that is about to be read; `-` is standard input."""
    outputs = _outputs.get({})
    if outputs and (identity := _identity(0 if path == "-" else path)) in outputs:
        raise InputError(
            f"{outputs[identity]} is also an input: choose another name for the output"
        )


def _identity(file: str | int) -> tuple[int, int] | None:
    """None for what holds nothing to lose, such as a terminal or a missing file."""
    with suppress(OSError, ValueError):
        status = os.stat(file)
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None
