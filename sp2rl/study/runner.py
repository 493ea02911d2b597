"""Run a study: choose settings on development data, then score each seed on the test data."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from sp2rl import extras, progress
from sp2rl.errors import blamed_on
from sp2rl.study.definition import PlannedCell, Study, read_study
from sp2rl.study.ledger import Cell, Ledger, Trial
from sp2rl.study.problems import Shelf
from sp2rl.study.report import check_folder, write_outputs
from sp2rl.study.runs import Run
from sp2rl.study.store import Store, make_folder
from sp2rl.study.tables import Results, best_settings, tabulate
from sp2rl.study.workers import Workers, dask_workers, local_workers
from sp2rl.threads import thread_count

_REPORT_MODULES = ("jinja2", "matplotlib")


def run_study(
    source: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str],
    *,
    n_jobs: int = 1,
    scheduler: str | None = None,
    quick: bool = False,
    trust: Sequence[type] = (),
    verbose: bool = False,
) -> Results:
    """Run a study, and write its tables, plots and report to a folder.

    Each run is stored as it ends, so calling this again does only the runs that the folder lacks.

    Parameters
    ----------
    source : str, path-like or dict
        The study's TOML file, or a dictionary of the same shape.
    out : str or path-like
        The folder for the results.
    n_jobs : int, default=1
        The number of local worker processes, or -1 for one on every core.
    scheduler : str, default=None
        The address of a Dask scheduler, whose workers are used instead of local ones.
    quick : bool, default=False
        Whether to try the study on a little built-in data.
    trust : sequence of type, default=()
        Your own task and learner classes, which the study may then name.
    verbose : bool, default=False
        Whether to show progress on standard error.

    Returns
    -------
    Results
        The tables. A run that fails raises nothing, and is listed in `failures`.
    """
    extras.require("study", *_REPORT_MODULES)
    if scheduler is not None:
        extras.require("dask", "distributed")
    n_jobs, out = thread_count(n_jobs), Path(out)
    study = read_study(source, quick, trust)
    check_folder(out)
    store = Store(out)
    store.create()
    shelf = _load_data(study)
    if scheduler is None:
        workers = local_workers(shelf, n_jobs)
    else:
        name = f"sp2rl-{joblib.hash((uuid.getnode(), str(out.resolve())))}"
        workers = dask_workers(shelf, scheduler, name)
    with progress.shown(verbose), _Session(store, workers) as session:
        tuning = session.complete(_tuning_jobs(study, shelf))
        final = session.complete(_final_jobs(study, shelf, best_settings(tuning)))
    data = [split for problem in study.problems for split in problem.splits(shelf)]
    ledger = Ledger(study, tuning, final, data)
    store.put_ledger(ledger)
    return _report(ledger, out, session.n_done)


def report_study(
    folder: str | os.PathLike[str], out: str | os.PathLike[str] | None = None
) -> Results:
    """Write the tables, plots and report of a finished study again.

    It runs nothing, and reads only `folder/runs`, which may be from any earlier release.

    Parameters
    ----------
    folder : str or path-like
        The folder that `run_study` wrote.
    out : str or path-like, default=None
        Where to write. By default, to `folder`.

    Returns
    -------
    Results
        The tables.
    """
    extras.require("study", *_REPORT_MODULES)
    ledger, out = Store(Path(folder)).ledger(), Path(folder if out is None else out)
    check_folder(out)
    make_folder(out)
    return _report(ledger, out, n_new=0)


def _report(ledger: Ledger, out: Path, n_new: int) -> Results:
    results = tabulate(ledger, n_new)
    write_outputs(ledger.outline, results, out)
    return results


def _load_data(study: Study) -> Shelf:
    """Read and check the data of every problem before any run starts."""
    shelf: Shelf = {}
    for problem in study.problems:
        with blamed_on(f"problem {problem.name}"):
            problem.check(shelf)
    for cell in study.cells:
        with blamed_on(f"problem {cell.problem.name}"):
            for learner in cell.candidates.values():
                cell.problem.load(learner.task, shelf)
    return shelf


class _Job(NamedTuple):
    """A run, with the cell that wants it and the label of its tuned `settings`."""

    cell: Cell
    settings: str
    run: Run

    def trial(self) -> Trial:
        fold = None if self.run.fold is None else self.run.fold[0]
        return Trial(self.cell, self.settings, self.run.seed, fold, self.run.key)


class _Session(ExitStack):
    """Gets the outcomes of runs from the store, or else from workers, which start when first needed."""

    def __init__(self, store: Store, workers: AbstractContextManager[Workers]) -> None:
        super().__init__()
        self._store, self._unstarted = store, workers
        self._workers: Workers | None = None
        self.n_done = 0

    def complete(self, jobs: Iterable[_Job]) -> list[Trial]:
        """The trial of each job with its outcome. A run that several jobs share is done once."""
        jobs = list(jobs)
        distinct = {job.run.key: job for job in jobs}
        outcomes = {key: self._store.finished(key) or {} for key in distinct}
        pending = [job.run for key, job in distinct.items() if not outcomes[key]]
        if pending:
            progress.note(runs=len(distinct), stored=len(distinct) - len(pending))
            self._workers = self._workers or self.enter_context(self._unstarted)
            for count, (run, outcome) in enumerate(self._workers(pending), 1):
                description = distinct[run.key].trial().description
                self._store.put(run.key, description, outcome)
                outcomes[run.key] = outcome
                self.n_done += 1
                progress.note(
                    run=f"{count}/{len(pending)}: {description}",
                    loss=outcome.get("scores", {}).get("loss"),
                    **outcome.get("seconds", {}),
                    failed=outcome.get("error"),
                )
        return [replace(job.trial(), outcome=outcomes[job.run.key]) for job in jobs]


def _tuning_jobs(study: Study, shelf: Shelf) -> Iterator[_Job]:
    """The runs that score each candidate on the development data, or else by cross-validation."""
    for cell in (cell for cell in study.cells if len(cell.candidates) > 1):
        crossed = [(index, study.folds) for index in range(study.folds)]
        folds = [None] if "dev" in cell.problem.parts else crossed
        for settings, seed, fold in product(cell.candidates, study.tuning_seeds, folds):
            yield _Job(
                cell, settings, replace(_run(cell, settings, seed, shelf), test=None, fold=fold)
            )


def _final_jobs(study: Study, shelf: Shelf, chosen: dict[Cell, str]) -> Iterator[_Job]:
    """The runs that score each cell's chosen settings on the test data. A cell without any has none."""
    for cell in study.cells:
        settings = next(iter(cell.candidates)) if len(cell.candidates) == 1 else chosen.get(cell)
        if settings is not None:
            for seed in study.seeds:
                run = _run(cell, settings, seed, shelf)
                yield _Job(cell, settings, replace(run, diagnose=study.diagnose))


def _run(cell: PlannedCell, settings: str, seed: int, shelf: Shelf) -> Run:
    learner = cell.candidates[settings]
    data = cell.problem.load(learner.task, shelf)
    return Run(learner, cell.problem.scoring, seed, data["train"], data.get("dev"), data["test"])
