"""Diagnose a fitted model, and show the result as text or as a picture."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from sp2rl.diagnosis.layers import measure
from sp2rl.diagnosis.measurements import MEANINGS, Measurements
from sp2rl.diagnosis.plots import draw, save
from sp2rl.errors import InputError, NotFittedError
from sp2rl.learners.base import Learner
from sp2rl.policies import OraclePolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch


@dataclass(frozen=True, repr=False)
class Diagnosis(Measurements):
    """A model's error at every layer: the task, the cost-sensitive choices and the binary ones.

    `diagnose` makes it. `print` shows each figure with its meaning, `figures` returns them as a
    dictionary, and `plot` draws them.

    Attributes
    ----------
    title : str
        The learner, the task and the number of examples.
    oracle : {"exact", "approximate", "reference", "none"}
        The kind of oracle that the task has.
    own : Layers
        The figures of each example, on the policy's own paths.
    guided : Layers or None
        The same on the oracle's paths, or None if the task has no oracle.
    history : list of dict
        The model's `history_`, with a row for each iteration of training.
    """

    def plot(self, path: str | PathLike[str] | None = None) -> Any:
        """Draw the diagnosis. This needs the `study` extra.

        Parameters
        ----------
        path : str or path-like, default=None
            A .png, .svg or .pdf file to save the picture to.

        Returns
        -------
        matplotlib.figure.Figure
        """
        figure = draw(self)
        if path is not None:
            save(figure, path)
        return figure

    def __repr__(self) -> str:
        width = max(map(len, MEANINGS))
        rows = (
            f"{name:{width}}  {'-' if value is None else format(value, '.4g'):>10}  {MEANINGS[name]}"
            for name, value in self.figures().items()
        )
        return "\n".join([self.title, *self.notes(), "", *rows])


def diagnose(model: Learner, X: Any, Y: Any) -> Diagnosis:
    """Run a fitted model's policy greedily on examples, and measure its error at every layer.

    Parameters
    ----------
    model : Learner
        A fitted learner, whose task has a search space.
    X : list
        The inputs, as `predict` takes them.
    Y : list
        Their gold outputs.

    Returns
    -------
    Diagnosis
        The task loss and regret, the cost-sensitive loss and the binary error, both on the policy's
        own states and on the oracle's.
    """
    _check_model(model)
    return diagnose_batch(model, Batch.of(model.task_, X, Y))


def diagnose_batch(model: Learner, batch: Batch) -> Diagnosis:
    """`diagnose` on examples that are already encoded, by `Batch.of(model.task_, X, Y)`."""
    _check_model(model)
    if batch.Y is None or not len(batch):
        raise InputError("a diagnosis needs examples with their gold outputs")
    batch, policy, seed = batch.searchable(), model.policy_, model.seed_
    paths = roll_out(batch, policy, seeds=seed, n_jobs=model.n_jobs)
    own, guided = measure(batch, policy, paths, own=True, seed=seed), None
    if batch.oracle != "none":
        paths = roll_out(batch, OraclePolicy(), seeds=seed, n_jobs=model.n_jobs)
        guided = measure(batch, policy, paths, own=False, seed=seed)
    title = f"{type(model).__name__} on {type(batch.task).__name__}, {len(batch):,} examples"
    return Diagnosis(title, batch.oracle, own, guided, list(model.history_))


def _check_model(model: Any) -> None:
    if not isinstance(model, Learner):
        raise InputError(f"expected a fitted sp2rl learner, not {type(model).__name__}")
    if not hasattr(model, "policy_"):
        raise NotFittedError(f"this {type(model).__name__} is not fitted: call fit first")
