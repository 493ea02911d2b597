"""What a reader made of a file, so that `sp2rl train` can say it before the work starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_findings: ContextVar[list[str] | None] = ContextVar("findings", default=None)


def tell(finding: str) -> None:
    """Report a few words, such as `CSV with a header` or `the word is column 2`."""
    found = _findings.get()
    if found is not None and finding not in found:
        found.append(finding)


@contextmanager
def collected() -> Iterator[list[str]]:
    """A list that receives what readers tell inside this block."""
    found: list[str] = []
    token = _findings.set(found)
    try:
        yield found
    finally:
        _findings.reset(token)
