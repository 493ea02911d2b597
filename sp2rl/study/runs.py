"""One run: what identifies it, and what a worker does with it."""

import copy
import hashlib
import inspect
import platform
import sys
import time
import traceback
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np

import sp2rl
from sp2rl.compiling.fingerprint import fingerprint
from sp2rl.errors import InputError
from sp2rl.learners.base import Learner
from sp2rl.search.batch import Batch
from sp2rl.search.files import Examples
from sp2rl.study.ledger import Outcome
from sp2rl.study.problems import picked, scalars

Fetch = Callable[[str], Examples]


@dataclass(frozen=True, eq=False)
class Run:
    """One fit of a learner and its scoring, as a worker receives it.

    Attributes
    ----------
    learner : Learner
        The unfitted learner.
    scoring : dict
        The problem's settings that define its loss, whatever loss the model is trained under.
    seed : int
        The learner's `random_state`.
    train, dev, test : str or None
        The digests of the splits. A run that chooses settings has no `test`, so it cannot see any.
    fold : (int, int) or None
        Where there is no `dev`: which fold of `train` to score on, and the number of folds.
    diagnose : bool
        Whether to diagnose the model too.
    """

    learner: Learner
    scoring: dict[str, Any]
    seed: int
    train: str
    dev: str | None = None
    test: str | None = None
    fold: tuple[int, int] | None = None
    diagnose: bool = False

    @cached_property
    def key(self) -> str:
        """A hash of all that the outcome depends on, and not of names or labels."""
        parts = self.learner, self.scoring, self.seed, self.train, self.dev, self.test, self.fold
        text = repr(_identity([sp2rl.__version__, *parts, self.diagnose]))
        return hashlib.sha256(text.encode()).hexdigest()[:20]


def attempt(run: Run, fetch: Fetch) -> Outcome:
    """The outcome of a run, even of one that fails."""
    try:
        # A fresh context keeps the learner's own progress lines out of the study's.
        return Context().run(_perform, run, fetch) | {"versions": versions()}
    except Exception as error:
        return failure(error)


def failure(error: Exception) -> Outcome:
    """The outcome of a run that raised an error."""
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return {"error": " ".join(cause.split()), "traceback": traceback.format_exception(error)}


@cache
def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("numpy", "numba", "scikit-learn", "scipy")}
    system = f"{platform.system()} {platform.machine()}"
    return {
        "sp2rl": sp2rl.__version__,
        "Python": platform.python_version(),
        **packages,
        "system": system,
    }


def _perform(run: Run, fetch: Fetch) -> Outcome:
    train, dev = fetch(run.train), fetch(run.dev) if run.dev else None
    if run.fold:
        train, scored = _divided(train, *run.fold)
    else:
        scored = fetch(run.test or run.dev or "")
    model = copy.deepcopy(run.learner).set_params(random_state=run.seed)
    wall, cpu = time.perf_counter(), time.process_time()
    model.fit(*train, dev)
    seconds = {"fit_seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
    model.task_.set_params(**run.scoring)
    batch = Batch.of(model.task_, *scored)
    paths = model.decode(batch)
    outcome = {
        "scores": scalars(batch.evaluate(paths)),
        "losses": batch.losses(paths).tolist(),
        "history": [scalars(row) for row in model.history_],
        "seconds": seconds,
    }
    if run.diagnose:
        from sp2rl.diagnosis import diagnose_batch

        outcome["diagnosis"] = scalars(diagnose_batch(model, batch).figures())
    return outcome


def _divided(examples: Examples, index: int, count: int) -> tuple[Examples, Examples]:
    """The examples outside a fold, and those in it. Every run gets the same folds."""
    size = len(examples[0])
    inside = np.random.default_rng(0).permutation(size) % count == index
    rest, fold = np.flatnonzero(~inside), np.flatnonzero(inside)
    if not len(fold):
        raise InputError(f"{size} training examples are too few for {count} folds")
    return picked(examples, rest), picked(examples, fold)


def _identity(value: Any) -> Any:
    """A value as plain data that is equal in every process. It covers defaults and a user's own code."""
    if isinstance(value, type) or inspect.isroutine(value):
        return value.__qualname__, _code_digest(value)
    if hasattr(value, "get_params"):
        params = value.get_params(deep=False)
        kept = {name: params[name] for name in sorted(params.keys() - {"n_jobs", "verbose"})}
        fitted = getattr(value, "policy_", None)
        return _identity([type(value), kept, fitted and joblib.hash(fitted)])
    if isinstance(value, dict):
        return _identity(list(value.items()))
    if isinstance(value, list | tuple):
        return [_identity(item) for item in value]
    return value if isinstance(value, str | int | float | None) else joblib.hash(value)


def _code_digest(code: Any) -> str | None:
    module = code.__module__ or ""
    if module.partition(".")[0] == "sp2rl":
        return None
    file = getattr(sys.modules.get(module), "__file__", None)
    if file and Path(file).is_file() and "<" not in code.__qualname__:
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    # Notebook code, a lambda or a closure has no file that determines it.
    return fingerprint(code)
