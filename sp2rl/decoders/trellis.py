"""Viterbi and forward-backward on the automaton of a `Chain`: scores in, a path or marginals out.

They know neither the task nor the scorer, so they compile once for all. Every array has a column per
action, padded to whole vectors.
"""

import numpy as np

from sp2rl.arrays import Floats, Ints, Longs
from sp2rl.compiling import Record, jitable
from sp2rl.compiling.lanes import add_scaled, dot, raise_to
from sp2rl.compiling.simd import aligned_zeros
from sp2rl.search.chain import Chain

_RECENTRE = 32
"""Scores are brought back to 0 this often, so that float32 stays precise on long sequences."""
_FLOOR = np.float32(-30)
"""A factor is at least e to this power, so that no sum of products underflows to 0."""


class ChainTables(Record):
    """One example's scores, or their marginals, which are the gradient of log Z with respect to them.

    Attributes
    ----------
    emissions : array of shape (steps, columns)
        For taking an action at a step: the nodes of the trellis.
    transitions : array of shape (automaton nodes, columns)
        For taking an action at a node of the automaton: the edges of the trellis. An illegal one
        scores -inf. All steps share these scores, so their marginals are summed over the steps.
    """

    emissions: Floats
    transitions: Floats


class Trellis(Record):
    """The tables of dynamic programming, for one example at a time.

    Attributes
    ----------
    barriers : array of shape (automaton nodes, columns)
        0 for a legal transition, and else -inf.
    sources : array of shape (automaton nodes,)
        The cell that leads to each node.
    cells : array of shape (steps, groups × columns)
        The best score, or the forward sum, of the paths whose latest step leaves a group by an action.
    factors : array of shape (automaton nodes, columns)
        The exponentials of the transitions' scores.
    ahead : array of shape (2, groups × columns)
        The backward sums of two steps.
    """

    chain: Chain
    barriers: Floats
    sources: Longs
    cells: Floats
    factors: Floats
    ahead: Floats

    def nodes_in_use(self, length: int) -> int:
        """A path of one step never leaves the first node."""
        return len(self.sources) if length > 1 else 1

    def viterbi(self, scores: ChainTables, costs: Floats, loss_weight: float, path: Ints) -> None:
        """Fill `path` with the best one, after adding `loss_weight` times `costs` to the emissions."""
        transitions, width = scores.transitions, scores.transitions.shape[1]
        for step in range(len(path)):
            cells = self.cells[step]
            cells[:] = -np.inf
            if step == 0:
                raise_to(cells, 0, transitions, 0, 0, width)
            else:
                for node in range(1, len(self.sources)):
                    arrival = self.cells[step - 1, self.sources[node]]
                    group = self.chain.groups[node]
                    raise_to(cells, group * width, transitions, node * width, arrival, width)
            for at in range(0, len(cells), width):
                add_scaled(cells, at, scores.emissions, step * width, 1, width)
                if loss_weight != 0:
                    add_scaled(cells, at, costs, step * width, loss_weight, width)
            if step % _RECENTRE == _RECENTRE - 1:
                peak = cells[self._best_cell(step)]
                for cell in range(len(cells)):
                    cells[cell] -= peak
        self._trace_back(transitions, path)

    def _best_cell(self, step: int) -> int:
        best, peak = 0, -np.inf
        for cell in range(self.cells.shape[1]):
            if self.cells[step, cell] > peak:
                best, peak = cell, self.cells[step, cell]
        return best

    def _trace_back(self, transitions: Floats, path: Ints) -> None:
        """Finding each source again here is cheaper than noting every one on the way forward."""
        cell = self._best_cell(len(path) - 1) if len(path) else 0
        for step in range(len(path) - 1, 0, -1):
            group, action = divmod(cell, transitions.shape[1])
            path[step], best = action, -np.inf
            for node in range(1, len(self.sources)):
                value = self.cells[step - 1, self.sources[node]] + transitions[node, action]
                if value > best and self.chain.groups[node] == group:
                    cell, best = self.sources[node], value
        path[:1] = cell % transitions.shape[1]

    def path_score(self, scores: ChainTables, path: Ints) -> float:
        total, node = 0.0, 0
        for step in range(len(path)):
            total += scores.emissions[step, path[step]] + scores.transitions[node, path[step]]
            node = self.chain.after(node, path[step])
        return total

    def forward_backward(
        self, scores: ChainTables, length: int, scale: float, marginals: ChainTables
    ) -> float:
        """Write the `marginals` of the scores times `scale`, and return log Z.

        A factor that is over e³⁰ times smaller than the largest of its kind is rounded up.
        """
        n_nodes, width = self.nodes_in_use(length), self.factors.shape[1]
        log_z = length * _exponentiate(scores.transitions[:n_nodes], width, scale, self.factors)
        for step in range(length):
            # A step's row of `marginals` holds its factors until the backward pass reaches it.
            row, factors = scores.emissions[step : step + 1], marginals.emissions[step : step + 1]
            log_z += _exponentiate(row, self.chain.legal.shape[1], scale, factors)
            log_z += np.log(self._forward(step, factors[0]))
        marginals.transitions[:n_nodes] = 0
        self.ahead[(length - 1) & 1] = 1
        for step in range(length - 1, -1, -1):
            self._backward(step, marginals.emissions[step], marginals.transitions)
        for node in range(n_nodes):
            for action in range(width):
                marginals.transitions[node, action] *= self.factors[node, action]
        return log_z

    def _forward(self, step: int, emissions: Floats) -> float:
        """Fill a row of cells so that it sums to 1, and return the sum that it had."""
        cells, width = self.cells[step], len(emissions)
        cells[:] = 0
        if step == 0:
            add_scaled(cells, 0, self.factors, 0, 1, width)
        else:
            for node in range(1, len(self.sources)):
                arrival, group = self.cells[step - 1, self.sources[node]], self.chain.groups[node]
                add_scaled(cells, group * width, self.factors, node * width, arrival, width)
        total = np.float32(0)
        for at in range(0, len(cells), width):
            total += dot(cells, at, emissions, 0, width)
        for action in range(self.chain.legal.shape[1]):
            emissions[action] /= total
        for at in range(0, len(cells), width):
            for action in range(width):
                cells[at + action] *= emissions[action]
        return float(total)

    def _backward(self, step: int, emissions: Floats, flows: Floats) -> None:
        """Turn a step's factors into its marginals, and add to each transition's flow."""
        later, earlier, width = self.ahead[step & 1], self.ahead[1 - (step & 1)], len(emissions)
        for action in range(width):
            marginal = np.float32(0)
            for cell in range(action, len(later), width):
                marginal += self.cells[step, cell] * later[cell]
                later[cell] *= emissions[action]
            emissions[action] = marginal
        earlier[:] = 0
        if step == 0:
            add_scaled(flows, 0, later, 0, 1, width)
        else:
            for node in range(1, len(self.sources)):
                source, at = self.sources[node], self.chain.groups[node] * width
                if self.cells[step - 1, source] > 0:
                    earlier[source] = dot(self.factors, node * width, later, at, width)
                    add_scaled(flows, node * width, later, at, self.cells[step - 1, source], width)


@jitable
def _exponentiate(scores: Floats, n_columns: int, scale: float, out: Floats) -> float:
    """Write scaled scores as factors of at most 1, and return the log of what was divided out."""
    peak = np.float32(-np.inf)
    for row in scores:
        for score in row[:n_columns]:
            peak = max(peak, score)
    for index in range(len(scores)):
        for column in range(n_columns):
            gap = (scores[index, column] - peak) * np.float32(scale)
            out[index, column] = np.exp(max(gap, _FLOOR)) if gap != -np.inf else 0
    return float(peak) * scale


def new_trellis(chain: Chain) -> Trellis:
    """With room for the chain's longest example."""
    n_nodes, n_actions = chain.legal.shape
    barriers = aligned_zeros(n_nodes, n_actions)
    barriers[:] = -np.inf
    barriers[:, :n_actions][chain.legal] = 0
    n_cells = len(chain.targets) * barriers.shape[1]
    sources = np.zeros(n_nodes, np.int64)
    groups, actions = np.nonzero(chain.targets >= 0)
    sources[chain.targets[groups, actions]] = groups * barriers.shape[1] + actions
    return Trellis(
        chain=chain,
        barriers=barriers,
        sources=sources,
        cells=aligned_zeros(int(np.diff(chain.starts).max(initial=1)), n_cells),
        factors=aligned_zeros(n_nodes, n_actions),
        ahead=aligned_zeros(2, n_cells),
    )


def new_tables(trellis: Trellis) -> ChainTables:
    n_nodes, width = trellis.barriers.shape
    return ChainTables(aligned_zeros(len(trellis.cells), width), aligned_zeros(n_nodes, width))
