"""Run a study: choose settings on development data, then score each seed on the test data."""

import os
import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib

from sp2rl import progress
from sp2rl.errors import InputError
from sp2rl.study.definition import Cell, Study, read_study
from sp2rl.study.fields import within
from sp2rl.study.problems import Shelf
from sp2rl.study.report import OUTPUTS, write_outputs
from sp2rl.study.runs import Outcome, Run
from sp2rl.study.store import Store
from sp2rl.study.tables import Results, Trial, best_settings, tabulate
from sp2rl.study.workers import Workers, dask_workers, local_workers
from sp2rl.threads import thread_count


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
    """Do the runs that the folder `out` lacks, and write the tables, plots and report there.

    source: a study's TOML file, or a dictionary of the same shape.
    n_jobs: local worker processes, -1 for every core.
    scheduler: the address of a Dask scheduler, whose workers are used instead.
    quick: try the study on a little built-in data.
    trust: your own task and learner classes, which the study may then name.

    A run that fails does not raise: see `Results.failures`.
    """
    _require("study", "jinja2", "matplotlib", "pandas")
    if scheduler is not None:
        _require("dask", "distributed")
    n_jobs, out = thread_count(n_jobs), Path(out)
    study = read_study(source, quick, trust)
    store = Store(out, OUTPUTS)
    shelf: Shelf = {}
    for problem in study.problems:
        with within(f"problem {problem.name}"):
            problem.load(shelf, quick)
            problem.check(shelf)
    if scheduler is None:
        workers = local_workers(shelf, n_jobs)
    else:
        name = f"sp2rl-{joblib.hash((uuid.getnode(), str(out.resolve())))}"
        workers = dask_workers(shelf, scheduler, name)
    with progress.shown(verbose), _Session(store, workers) as session:
        tuning = [trial for cell in study.cells for trial in _tuning_trials(study, cell)]
        session.complete(tuning)
        chosen = best_settings(tuning)
        final = [trial for cell in study.cells for trial in _final_trials(study, cell, chosen)]
        session.complete(final)
    results = tabulate(study, tuning, final, shelf, session.n_done)
    write_outputs(study, results, out)
    return results


class _Session(ExitStack):
    """Fills trials in from the store. Workers start only once there is something to run."""

    def __init__(self, store: Store, workers: AbstractContextManager[Workers]) -> None:
        super().__init__()
        self._store, self._unstarted = store, workers
        self._workers: Workers | None = None
        self.n_done = 0

    def complete(self, trials: list[Trial]) -> None:
        distinct = {trial.run.key: trial for trial in trials}
        outcomes: dict[str, Outcome] = {key: self._store.finished(key) or {} for key in distinct}
        pending = [trial.run for key, trial in distinct.items() if not outcomes[key]]
        if pending:
            progress.note(runs=len(distinct), stored=len(distinct) - len(pending))
            self._workers = self._workers or self.enter_context(self._unstarted)
            for count, (run, outcome) in enumerate(self._workers(pending), 1):
                description = distinct[run.key].description
                self._store.put(run.key, description, outcome)
                outcomes[run.key] = outcome
                self.n_done += 1
                progress.note(
                    run=f"{count}/{len(pending)}: {description}",
                    loss=outcome.get("scores", {}).get("loss"),
                    **outcome.get("seconds", {}),
                    failed=outcome.get("error"),
                )
        for trial in trials:
            trial.outcome = outcomes[trial.run.key]


def _tuning_trials(study: Study, cell: Cell) -> list[Trial]:
    if len(cell.candidates) == 1:
        return []
    data, loss = cell.problem.digests, getattr(cell.problem.task, "loss", None)
    folds = [None] if "dev" in data else [(index, study.folds) for index in range(study.folds)]
    return [
        Trial(cell, settings, Run(learner, loss, seed, data["train"], data.get("dev"), fold=fold))
        for settings, learner in cell.candidates.items()
        for seed in study.tuning_seeds
        for fold in folds
    ]


def _final_trials(study: Study, cell: Cell, chosen: dict[Cell, str]) -> list[Trial]:
    """Nothing for a cell whose every candidate failed."""
    settings = next(iter(cell.candidates)) if len(cell.candidates) == 1 else chosen.get(cell)
    if settings is None:
        return []
    learner, loss = cell.candidates[settings], getattr(cell.problem.task, "loss", None)
    train, dev, test = (cell.problem.digests.get(split) for split in ("train", "dev", "test"))
    return [
        Trial(cell, settings, Run(learner, loss, seed, str(train), dev, test, None, study.diagnose))
        for seed in study.seeds
    ]


def _require(extra: str, *modules: str) -> None:
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise InputError(
            f"this needs {', '.join(missing)}: install sp2rl's {extra} extra, "
            f'as with pip install ".[{extra}]" in its folder'
        )
