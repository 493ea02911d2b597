"""Viterbi and forward-backward on the automaton of a `Chain`: scores in, a path or marginals out.

They know neither the task nor the scorer, so they compile once for all. Every array has a column per
action, padded to whole vectors. The arrays are all float32, or all float64.
"""

import numpy as np
from numpy.typing import DTypeLike

from sp2rl.arrays import Array, Floats, Ints, Longs, offsets
from sp2rl.compiling import Record, jitable
from sp2rl.compiling.lanes import (
    add_scaled,
    assign,
    dot,
    dots_of_rows,
    exponentiate,
    keep_above,
    largest,
    max_of_rows,
    multiply,
    sum_of_rows,
    sum_where_low,
)
from sp2rl.compiling.simd import LANES, aligned_zeros
from sp2rl.search.chain import Chain

_RECENTRE = 32
"""Scores are brought back to 0 this often, so that float32 stays precise on long sequences."""
_FLOOR, _DOUBLE_FLOOR = -30.0, -230.0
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
    members, member_sources : arrays of shape (automaton nodes − 1,)
        The nodes but the first, in order of their groups, and their `sources`.
    group_starts : array of shape (groups + 1,)
        Where each group begins in `members`.
    cells : array of shape (steps, groups × columns)
        The best score, or the forward sum, of the paths whose latest step leaves a group by an action.
    factors : array of shape (automaton nodes, columns)
        The exponentials of the transitions' scores.
    ahead : array of shape (steps + 1, groups × columns)
        The backward sums, times each step's factors. The last row is scratch space.
    step_rows, step_places : arrays of shape (steps,)
        Where each step begins in `cells` or `ahead`, counted in groups and in cells.
    """

    chain: Chain
    barriers: Floats
    sources: Longs
    members: Longs
    member_sources: Longs
    group_starts: Longs
    cells: Floats
    factors: Floats
    ahead: Floats
    step_rows: Longs
    step_places: Longs

    def nodes_in_use(self, length: int) -> int:
        """A path of one step never leaves the first node."""
        return len(self.sources) if length > 1 else 1

    def viterbi(self, scores: ChainTables, costs: Floats, loss_weight: float, path: Ints) -> None:
        """Fill `path` with the best one, after adding `loss_weight` times `costs` to the emissions."""
        transitions, width = scores.transitions, scores.transitions.shape[1]
        for step in range(len(path)):
            cells = self.cells[step]
            if step == 0:
                cells[:] = -np.inf
                assign(cells, 0, transitions, 0, 1, width)
            else:
                for group in range(len(self.group_starts) - 1):
                    first, end = self.group_starts[group], self.group_starts[group + 1]
                    nodes, sources = self.members[first:end], self.member_sources[first:end]
                    arrivals = cells[group * width : (group + 1) * width]
                    max_of_rows(arrivals, transitions, 0, nodes, self.cells[step - 1], 0, sources)
            for at in range(0, len(cells), width):
                add_scaled(cells, at, scores.emissions, step * width, 1, width)
                if loss_weight != 0:
                    add_scaled(cells, at, costs, step * width, loss_weight, width)
            if step % _RECENTRE == _RECENTRE - 1:
                peak = largest(cells, len(cells))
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
        cell, width = self._best_cell(len(path) - 1) if len(path) else 0, transitions.shape[1]
        for step in range(len(path) - 1, 0, -1):
            group, action = divmod(cell, width) if cell >= width else (0, cell)
            path[step], best = action, transitions.dtype.type(-np.inf)
            # Unsigned indexes spare numba its test for negative ones.
            earlier, column = self.cells[step - 1], np.uintp(action)
            for member in range(self.group_starts[group], self.group_starts[group + 1]):
                node, source = self.members[np.uintp(member)], self.member_sources[np.uintp(member)]
                value = earlier[np.uintp(source)] + transitions[np.uintp(node), column]
                if value > best:
                    cell, best = source, value
        path[:1] = cell % width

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

        A factor that is over e³⁰ times smaller than the largest of its kind (e²³⁰ in float64) is
        rounded up. `rounded_mass` tells whether that mattered.
        """
        log_z = length * self.set_factors(scores.transitions[: self.nodes_in_use(length)], scale)
        return log_z + self.sum_paths(scores, length, scale, marginals)

    def set_factors(self, transitions: Floats, scale: float) -> float:
        """The first part of `forward_backward`, which examples with the same transitions can share.

        It returns what each step adds to log Z.
        """
        return _to_factors(transitions, transitions.size, scale, self.factors[: len(transitions)])

    def sum_paths(
        self, scores: ChainTables, length: int, scale: float, marginals: ChainTables
    ) -> float:
        """The rest of `forward_backward`, and of log Z."""
        n_nodes, width = self.nodes_in_use(length), self.factors.shape[1]
        log_z, n_actions = 0.0, self.chain.legal.shape[1]
        for step in range(length):
            # A step's row of `marginals` holds its factors until the backward pass reaches it.
            log_z += _to_factors(
                scores.emissions[step], n_actions, scale, marginals.emissions[step]
            )
        for step in range(length):
            log_z += np.log(self._forward(step, marginals.emissions[step]))
        for step in range(length - 1, -1, -1):
            self._backward(step, length, marginals.emissions[step])
        self._sum_flows(length, marginals.transitions)
        multiply(marginals.transitions, 0, self.factors, 0, 1, n_nodes * width)
        return log_z

    def rounded_mass(self, scores: ChainTables, length: int, marginals: ChainTables) -> float:
        """The sum of the marginals whose factors were rounded up, after `set_factors` for all nodes.

        If the scale was 1 and no score of an action is -inf, nothing underflowed, so this bounds
        the error of log Z and of each step's marginals.
        """
        floor, n_nodes = _floor(self.factors), self.nodes_in_use(length)
        limit = largest(scores.transitions, scores.transitions.size) + floor
        mass = sum_where_low(marginals.transitions[:n_nodes], scores.transitions[:n_nodes], limit)
        for step in range(length):
            limit = largest(scores.emissions[step], self.chain.legal.shape[1]) + floor
            mass += sum_where_low(marginals.emissions[step], scores.emissions[step], limit)
        return float(mass)

    def _forward(self, step: int, emissions: Floats) -> float:
        """Fill a row of cells so that it sums to 1, and return the sum that it had."""
        cells, width = self.cells[step], len(emissions)
        if step == 0:
            cells[:] = 0
            add_scaled(cells, 0, self.factors, 0, 1, width)
        else:
            for group in range(len(self.group_starts) - 1):
                first, end = self.group_starts[group], self.group_starts[group + 1]
                nodes, sources = self.members[first:end], self.member_sources[first:end]
                arrivals = cells[group * width : (group + 1) * width]
                sum_of_rows(arrivals, self.factors, 0, nodes, self.cells[step - 1], 0, sources)
        total = cells.dtype.type(0)
        for at in range(0, len(cells), width):
            total += dot(cells, at, emissions, 0, width)
        assign(emissions, 0, emissions, 0, cells.dtype.type(1) / total, width)
        for at in range(0, len(cells), width):
            multiply(cells, at, emissions, 0, 1, width)
        return float(total)

    def _backward(self, step: int, length: int, emissions: Floats) -> None:
        """Fill a row of `ahead`, and turn the step's factors into its marginals."""
        cells, ahead, width = self.cells[step], self.ahead[step], len(emissions)
        if step == length - 1:
            ahead[:] = 1
        else:
            ahead[:] = 0
            for group in range(len(self.group_starts) - 1):
                first, end = self.group_starts[group], self.group_starts[group + 1]
                nodes, sources = self.members[first:end], self.member_sources[first:end]
                later = self.ahead[step + 1, group * width : (group + 1) * width]
                dots_of_rows(ahead, self.factors, nodes, later, sources)
        shares = self.ahead[len(self.cells)]
        assign(shares, 0, ahead, 0, 1, len(ahead))
        multiply(shares, 0, cells, 0, 1, len(ahead))
        # The sums of a cell that no path reaches could otherwise grow without bound.
        keep_above(ahead, 0, cells, 0, 0, len(ahead))
        for at in range(0, len(ahead), width):
            multiply(ahead, at, emissions, 0, 1, width)
        assign(emissions, 0, shares, 0, 1, width)
        for at in range(width, len(ahead), width):
            add_scaled(emissions, 0, shares, at, 1, width)

    def _sum_flows(self, length: int, flows: Floats) -> None:
        """Write each transition's marginal, summed over the steps, but without its own factor."""
        width = flows.shape[1]
        assign(flows, 0, self.ahead, 0, min(length, 1), width)
        rows, places = self.step_rows[1:length], self.step_places[: length - 1]
        for node in range(1, self.nodes_in_use(length)):
            group, source = self.chain.groups[node], self.sources[node]
            sum_of_rows(flows[node], self.ahead, group, rows, self.cells, source, places)


@jitable
def _floor(factors: Array) -> float:
    return _FLOOR if factors.itemsize == 4 else _DOUBLE_FLOOR


@jitable
def _to_factors(scores: Floats, count: int, scale: float, out: Floats) -> float:
    """Write scaled scores as factors of at most 1, and return the log of what was divided out.

    Scores after the first `count` are padding.
    """
    peak = largest(scores, count)
    exponentiate(out, peak, scale, _floor(out), scores)
    return float(peak) * scale


def new_trellis(chain: Chain, dtype: DTypeLike = np.float32) -> Trellis:
    """With room for the chain's longest example."""
    n_nodes, n_actions = chain.legal.shape
    barriers = _zeros(n_nodes, n_actions, dtype)
    barriers[:] = -np.inf
    barriers[:, :n_actions][chain.legal] = 0
    n_cells = len(chain.targets) * barriers.shape[1]
    sources = np.zeros(n_nodes, np.int64)
    groups, actions = np.nonzero(chain.targets >= 0)
    sources[chain.targets[groups, actions]] = groups * barriers.shape[1] + actions
    n_steps = int(np.diff(chain.starts).max(initial=1))
    members = 1 + np.argsort(chain.groups[1:], kind="stable")
    return Trellis(
        chain=chain,
        barriers=barriers,
        sources=sources,
        members=members,
        member_sources=sources[members],
        group_starts=offsets(np.bincount(chain.groups[1:], minlength=len(chain.targets))),
        cells=_zeros(n_steps, n_cells, dtype),
        factors=_zeros(n_nodes, n_actions, dtype),
        ahead=_zeros(n_steps + 1, n_cells, dtype),
        step_rows=np.arange(n_steps) * len(chain.targets),
        step_places=np.arange(n_steps) * n_cells,
    )


def new_tables(trellis: Trellis) -> ChainTables:
    (n_nodes, width), dtype = trellis.barriers.shape, trellis.barriers.dtype
    return ChainTables(_zeros(len(trellis.cells), width, dtype), _zeros(n_nodes, width, dtype))


def _zeros(n_rows: int, n_columns: int, dtype: DTypeLike) -> Array:
    """`aligned_zeros` of either type."""
    width = -(-n_columns // LANES) * LANES
    return aligned_zeros(n_rows, width * np.dtype(dtype).itemsize // 4).view(dtype)
