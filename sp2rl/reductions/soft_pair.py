"""One blended pair per state, for features whose values are measurements.

Such data is seldom separable. There the hardest pair is mostly noise, and steps on it alone shrink
the weights towards 0 instead of ordering the actions.
"""

import math

import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.classifiers.online import StepSize
from sp2rl.classifiers.surrogates import SurrogateLoss, Workspace
from sp2rl.scorers.decisions import Decisions

_SHARPNESS = 3.0
"""A rival that trails the best one by the margin of 1 counts exp(-3) as much."""
_CAUTION = 0.125
"""A step on dense features moves every other example's scores, so steps are this much smaller."""
_NEGLIGIBLE = 1e-3
_SAMPLE = 1024


class SoftPair(SurrogateLoss):
    """The mean of a state's cheapest actions against a blend of the others, by score and cost.

    The pair's weight is the blend's cost divided by `unit`; a `unit` of 0 makes all costs 1.
    """

    unit: float

    def add_steps(
        self, step_size: StepSize, decisions: Decisions, state: int, work: Workspace
    ) -> None:
        first = decisions.starts[state]
        costs = decisions.costs[first : decisions.starts[state + 1]]
        n_cheapest, cheapest_sum, top = 0, 0.0, -np.inf
        for place in range(len(costs)):
            if costs[place] == 0:
                n_cheapest, cheapest_sum = n_cheapest + 1, cheapest_sum + work.scores[place]
            else:
                top = max(top, work.scores[place])
        if not 0 < n_cheapest < len(costs) or step_size.satisfied(cheapest_sum / n_cheapest - top):
            return
        weight = self._blend(costs, top, n_cheapest, work)
        margin, norm = 0.0, 2 * decisions.state_norm(state)
        for place in range(len(costs)):
            margin += work.values[place] * work.scores[place]
            if decisions.layout.n_shared and abs(work.values[place]) > _NEGLIGIBLE:
                norm += abs(work.values[place]) * decisions.shared.at(first + place).squared_norm()
        if norm > 0 and not step_size.satisfied(margin):
            step = step_size.at(margin, _CAUTION * weight, norm)
            for place in range(len(costs)):
                if costs[place] == 0 or work.values[place] < -_NEGLIGIBLE:
                    work.steps[place] += step * work.values[place]

    def _blend(self, costs: Doubles, top: float, n_cheapest: int, work: Workspace) -> float:
        """Write each action's share of its side, negative for the rivals; return the pair's weight."""
        total = weight = 0.0
        for place in range(len(costs)):
            if costs[place] > 0:
                cost = costs[place] / self.unit if self.unit else 1.0
                work.values[place] = cost * math.exp(_SHARPNESS * (work.scores[place] - top))
                total, weight = total + work.values[place], weight + cost * work.values[place]
        for place in range(len(costs)):
            work.values[place] = -work.values[place] / total if costs[place] else 1 / n_cheapest
        return weight / total


def has_measurements(decisions: Decisions) -> bool:
    """Whether most feature values are other than 0 and ±1, by a sample of each table."""
    n_states, n_measured, n_values = max(decisions.size(), 1), 0.0, 0.0
    tables = (
        (decisions.rows, max(len(decisions.rows.starts) - 1, 1)),
        (decisions.own, n_states),
        (decisions.shared, max(len(decisions.actions), 1)),
    )
    for rows, n_rows in tables:
        sample = np.abs(rows.values[:: len(rows.values) // _SAMPLE + 1])
        n_values += len(rows.ids) / n_rows
        if len(sample):
            n_measured += len(rows.ids) / n_rows * np.mean((sample != 0) & (sample != 1))
    return 2 * n_measured > n_values
