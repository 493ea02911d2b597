"""Spread runs with joblib or Dask. Either way, a worker receives each split at most once."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib

from sp2rl.errors import InputError
from sp2rl.search.files import Examples
from sp2rl.study.ledger import Outcome
from sp2rl.study.problems import Shelf
from sp2rl.study.runs import Run, attempt, failure

Finished = Iterator[tuple[Run, Outcome]]
Workers = Callable[[list[Run]], Finished]
"""Does some runs, and yields each with its outcome as soon as it ends."""

_DIED = "its worker died: it ran out of memory, crashed, or cannot import the run's classes"


@contextmanager
def local_workers(shelf: Shelf, n_jobs: int) -> Iterator[Workers]:
    """Workers on this machine: this process itself, or a pool that reads the data from files."""
    if n_jobs == 1:
        yield lambda runs: ((run, attempt(run, shelf.__getitem__)) for run in runs)
        return
    with TemporaryDirectory(prefix="sp2rl-study-") as folder:
        for digest, examples in shelf.items():
            Path(folder, digest).write_bytes(pickle.dumps(examples))
        yield partial(_survive_crashes, folder, n_jobs)


def _survive_crashes(folder: str, n_jobs: int, runs: list[Run]) -> Finished:
    """Do runs in a pool. A dead worker takes the whole pool down, so suspects are then tried alone."""
    pending = {run.key: run for run in runs}
    suspects = 0
    while pending:
        group = list(pending.values())[: 1 if suspects else None]
        pool = joblib.Parallel(
            n_jobs, backend="loky", batch_size=1, return_as="generator_unordered"
        )
        try:
            for key, outcome in pool(joblib.delayed(_attempt_here)(run, folder) for run in group):
                yield pending.pop(key), outcome
        except BrokenExecutor:
            if len(group) > 1:
                suspects = n_jobs + 1
            else:
                yield pending.pop(group[0].key), {"error": _DIED}
        suspects = max(suspects - 1, 0)


def _attempt_here(run: Run, folder: str) -> tuple[str, Outcome]:
    return run.key, attempt(run, _reader_of(folder))


@lru_cache(maxsize=1)  # joblib's workers outlive a study; its data need not.
def _reader_of(folder: str) -> Callable[[str], Examples]:
    return cache(lambda digest: pickle.loads(Path(folder, digest).read_bytes()))


@contextmanager
def dask_workers(shelf: Shelf, address: str, name: str) -> Iterator[Workers]:
    """The workers of the Dask cluster at `address`.

    The data goes in a worker plugin, which the scheduler also hands to workers that join later.
    Scattered data would be lost with its workers. A study that was killed leaves its plugin behind,
    to be replaced under the same `name` when it resumes.
    """
    from distributed import Client, WorkerPlugin

    class Data(WorkerPlugin):
        def __init__(self, shelf: Shelf) -> None:
            self.shelf = shelf

    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        client.register_plugin(Data(shelf), name=name)
        try:
            yield partial(_submit, client, name)
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(name)


def _submit(client: Any, plugin: str, runs: list[Run]) -> Finished:
    from distributed import KilledWorker, as_completed

    futures = {client.submit(_attempt_on_worker, run, plugin, pure=False): run for run in runs}
    for future in as_completed(futures, loop=client.loop):
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = {"error": _DIED}
        except (CancelledError, OSError):
            raise InputError("the Dask scheduler is gone; run the study again to resume") from None
        except Exception as error:  # The cluster could not unpickle the run.
            outcome = failure(error)
        yield futures.pop(future), outcome


def _attempt_on_worker(run: Run, plugin: str) -> Outcome:
    from distributed import get_worker

    return attempt(run, get_worker().plugins[plugin].shelf.__getitem__)
