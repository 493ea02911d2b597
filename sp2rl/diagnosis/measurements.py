"""What a diagnosis measured, and the figures that follow from it."""

import math
from dataclasses import dataclass
from typing import Any

from sp2rl.diagnosis.layers import Layers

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
"""What each figure means, in the order in which they are shown."""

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
class Measurements:
    """The data of a `Diagnosis`, which describes the fields. The plots and the text both read it."""

    title: str
    oracle: str
    own: Layers
    guided: Layers | None
    history: list[dict[str, Any]]

    @property
    def costs(self) -> str:
        """Where the costs came from: `exact`, `approximate` or `rolled out`."""
        return _COSTS[self.oracle][0]

    def figures(self) -> dict[str, float | None]:
        """Each figure by its name, or None for one that is not defined for this model and task."""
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
        """Sentences that say where the costs came from, and why any figure is missing."""
        notes = [_COSTS[self.oracle][1]]
        if math.isnan(self.own.binary_error):
            notes.append("The policy does not compare all pairs: equation 1 does not apply.")
        return notes


def _errors(layers: Layers | None) -> dict[str, float]:
    names = ("cost_sensitive_loss", "action_error", "binary_error")
    if layers is None:
        return dict.fromkeys(names, math.nan)
    values = (float(layers.costs.mean()), float(layers.mistakes.mean()), layers.binary_error)
    return dict(zip(names, values, strict=True))
