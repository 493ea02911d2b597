"""Train the linear weights whose scores add to a network's."""

import math

import numpy as np

from sp2rl.arrays import Doubles, Floats
from sp2rl.compiling import kernel
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.linear.direction import Direction, clear, new_direction
from sp2rl.scorers.linear.iterate import flat_zeros, new_iterate
from sp2rl.search.contract import Layout

_NEGLIGIBLE = 1e-3


class LinearPart:
    """Weights over the task's features, trained by AdaGrad.

    A minibatch's gradient is a sum over hundreds of states. Plain steps along it would overshoot on the
    common features long before they moved the rare ones.

    Attributes
    ----------
    squares : array
        For each weight, the sum of its squared gradients.
    units : array of shape (2,)
        The sum of the sizes of a usual score's features, and their mean square, once they are known.
    """

    def __init__(self, layout: Layout) -> None:
        self.iterate, self.squares, self.units = (
            new_iterate(layout),
            flat_zeros(layout),
            np.zeros(2),
        )
        self._direction = new_direction(layout)

    def add(self, decisions: Decisions, ascent: Doubles) -> None:
        """Add the gradient of the sum of each slot's score times its `ascent`."""
        if not self.units[0]:
            self.units[:] = _units(decisions)
        _add_gradient(self._direction, decisions, ascent)

    def step(self, rate: float) -> None:
        """Move along the gradient. A first step on all of a score's features changes it by about `rate`."""
        if self.units[0]:
            size, square = self.units.tolist()
            _adagrad(self._direction, self.iterate.values, self.squares, rate / size, square)
        clear(self._direction)


def _units(decisions: Decisions) -> tuple[float, float]:
    size = squares = count = 0.0
    for values, n_rows in (
        (decisions.state_matrix().data, decisions.size()),
        (decisions.shared.values, len(decisions.actions)),
    ):
        sizes = np.abs(values, dtype=np.float64)
        size, squares = size + sizes.sum() / n_rows, squares + float(sizes @ sizes) / n_rows
        count += int(np.count_nonzero(values)) / n_rows
    return size, squares / (count or 1)


@kernel
def _add_gradient(direction: Direction, decisions: Decisions, ascent: Doubles) -> None:
    for state in range(decisions.size()):
        row, own = decisions.state_vectors(state)
        for slot in range(decisions.starts[state], decisions.starts[state + 1]):
            if abs(ascent[slot]) > _NEGLIGIBLE:
                for features in (row, own):
                    direction.add_row_gradient(features, decisions.actions[slot], ascent[slot])
                if decisions.layout.n_shared:
                    direction.add_shared_gradient(decisions.shared.at(slot), ascent[slot])


@kernel
def _adagrad(
    direction: Direction, values: Floats, squares: Floats, rate: float, floor: float
) -> None:
    for place in direction.places[: direction.used[0]]:
        gradient = direction.sums[place]
        squares[place] += gradient * gradient
        values[place] += rate * gradient / math.sqrt(squares[place] + floor)
