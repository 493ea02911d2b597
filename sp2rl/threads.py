"""Run kernels, which release the GIL, on several threads without changing their results."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from sp2rl.errors import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int) -> int:
    """`n_jobs`, where -1 means every core."""
    if n_jobs == -1:
        return os.cpu_count() or 1
    check_integer("n_jobs (or -1 for every core)", n_jobs, 1, 1024)
    return n_jobs


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int
) -> Iterator[Result]:
    """A lazy `map` that works at most a few items ahead of its consumer, so memory stays flat."""
    threads = thread_count(n_jobs)
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
