"""Run kernels, which release the GIL, on several threads without changing their results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from sp2rl.errors import InputError, check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """As in scikit-learn, None means 1, -1 every usable core, -2 all but one, and so on."""
    if n_jobs is None:
        return 1
    check_integer("n_jobs", n_jobs, -1024, 1024)
    if n_jobs == 0:
        raise InputError("n_jobs must be a number of threads, or -1 for every core")
    if n_jobs > 0:
        return n_jobs
    from joblib import cpu_count

    return max(cpu_count() + 1 + n_jobs, 1)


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
