"""The diagnosis of a fitted model: its figures, as a dictionary, as text and as a picture."""

import math
from dataclasses import dataclass
from os import PathLike
from typing import Any

from sp2rl.diagnosis.layers import Layers, measure
from sp2rl.errors import InputError, NotFittedError
from sp2rl.learners.base import Learner
from sp2rl.policies import OraclePolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch

MEANINGS = {
    "task_loss": "mean loss of the policy's outputs",
    "unavoidable_loss": "mean loss of the oracle's outputs",
    "regret": "task loss - unavoidable loss",
    "cost_sensitive_loss": "mean cost of the chosen actions (Theorem 2: the regret)",
    "action_error": "share of actions that cost more than the best",
    "z": "Z, the mean sum of a state's costs",
    "binary_error": "share of WAP's weight on pairs in the wrong order",
    "bound": "2 x Z x binary error (equation 1: at least the regret)",
    "slack": "bound - regret",
    "tightness": "regret / bound",
    "costing_kept": "share of WAP's pairs that one Costing sample would keep",
    "oracle_states_cost_sensitive_loss": "cost-sensitive loss on the oracle's states",
    "oracle_states_action_error": "action error on the oracle's states",
    "oracle_states_binary_error": "binary error on the oracle's states",
    "cost_sensitive_loss_gap": "on its own states - on the oracle's",
    "action_error_gap": "on its own states - on the oracle's",
    "binary_error_gap": "on its own states - on the oracle's",
}

_COSTS = {
    "exact": ("exact", "Costs are exact."),
    "approximate": ("approximate", "Costs are the oracle's estimates: Theorem 2 need not hold."),
    "reference": (
        "rolled out",
        "Costs come from roll-outs of the reference: Theorem 2 need not hold.",
    ),
    "none": ("rolled out", "There is no oracle: costs come from roll-outs of the policy itself."),
}


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """`own` is measured on the policy's own states, `guided` on the oracle's, if there is one."""

    title: str
    oracle: str
    own: Layers
    guided: Layers | None
    history: list[dict[str, Any]]

    @property
    def costs(self) -> str:
        """`exact`, `approximate` or `rolled out`."""
        return _COSTS[self.oracle][0]

    def figures(self) -> dict[str, float | None]:
        """The figures that `MEANINGS` explains; None for one that is not defined here."""
        own, guided = _errors(self.own), _errors(self.guided)
        loss, z = self.own.losses.mean(), self.own.cost_sums.mean()
        unavoidable = math.nan if self.guided is None else self.guided.losses.mean()
        regret, bound = loss - unavoidable, 2 * z * own["binary_error"]
        found = {
            **own,
            **{f"oracle_states_{name}": value for name, value in guided.items()},
            **{f"{name}_gap": own[name] - value for name, value in guided.items()},
            "task_loss": loss,
            "unavoidable_loss": unavoidable,
            "regret": regret,
            "z": z,
            "bound": bound,
            "slack": bound - regret,
            "tightness": regret / bound if bound else math.nan,
            "costing_kept": self.own.costing_kept,
        }
        return {name: None if math.isnan(found[name]) else float(found[name]) for name in MEANINGS}

    def notes(self) -> list[str]:
        """Where the costs came from, and why any figure is missing."""
        notes = [_COSTS[self.oracle][1]]
        if math.isnan(self.own.binary_error):
            notes.append("The policy does not compare all pairs: equation 1 does not apply.")
        return notes

    def plot(self, path: str | PathLike[str] | None = None) -> Any:
        """A matplotlib figure. With a `path` (.png, .svg or .pdf) it is also saved."""
        from sp2rl.diagnosis.plots import draw, save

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
    """Run a fitted model's policy greedily on examples, and measure its error at every layer."""
    _check_model(model)
    return diagnose_batch(model, Batch.of(model.task_, X, Y))


def diagnose_batch(model: Learner, batch: Batch) -> Diagnosis:
    """`diagnose` on examples that are already encoded, by `Batch.of(model.task_, X, Y)`."""
    _check_model(model)
    if batch.Y is None or not len(batch):
        raise InputError("a diagnosis needs examples with their gold outputs")
    batch, policy, seed = batch.searchable(), model.policy_, model.seed_
    paths = roll_out(batch, policy, seeds=seed, n_jobs=model.n_jobs)
    own, guided = measure(batch, policy, paths, True, seed), None
    if batch.oracle != "none":
        paths = roll_out(batch, OraclePolicy(), seeds=seed, n_jobs=model.n_jobs)
        guided = measure(batch, policy, paths, False, seed)
    title = f"{type(model).__name__} on {type(batch.task).__name__}, {len(batch):,} examples"
    return Diagnosis(title, batch.oracle, own, guided, list(model.history_))


def _check_model(model: Any) -> None:
    if not isinstance(model, Learner):
        raise InputError(f"expected a fitted sp2rl learner, not {type(model).__name__}")
    if not hasattr(model, "policy_"):
        raise NotFittedError(f"this {type(model).__name__} is not fitted: call fit first")


def _errors(layers: Layers | None) -> dict[str, float]:
    names = ("cost_sensitive_loss", "action_error", "binary_error")
    if layers is None:
        return dict.fromkeys(names, math.nan)
    values = (float(layers.costs.mean()), float(layers.mistakes.mean()), layers.binary_error)
    return dict(zip(names, values, strict=True))
