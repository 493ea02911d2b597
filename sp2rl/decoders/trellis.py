"""Viterbi and forward-backward on a `Chain`. They need no task, so they compile once for all."""

import numpy as np

from sp2rl.arrays import Doubles, Floats, Ints, Longs
from sp2rl.compiling import Record, copy_into, jitable, kernel
from sp2rl.compiling.lanes import add_scaled, dot, raise_to
from sp2rl.compiling.simd import add_rows, aligned_zeros
from sp2rl.features.rows import Rows
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.chain import Chain

_RECENTRE = 32
"""Scores are brought back to 0 this often, so that float32 stays precise on long sequences."""
_FLOOR = np.float32(-30)
"""A factor is at least e to this power, so that no sum of products underflows to 0."""


class Trellis(Record):
    """The tables for one example at a time. Rows have a column per action, padded.

    emissions: (steps, columns), the score of each step's row.
    links: (nodes, columns), the score of each node's features, plus its `barriers` (0 or -inf).
    cells: (steps, groups × columns), over the paths whose latest step leaves a group by an action.
    sources: (nodes,), the cell that leads to each node.
    counts: (nodes, columns), how often each link is expected. `ahead` is scratch: two rows of cells.
    """

    chain: Chain
    rows: Rows
    barriers: Floats
    sources: Longs
    emissions: Floats
    links: Floats
    cells: Floats
    counts: Floats
    ahead: Floats

    def nodes_in_use(self, example: int) -> int:
        return len(self.sources) if self.chain.length(example) > 1 else 1

    def score_links(self, weights: Weights, n_nodes: int) -> None:
        for node in range(n_nodes):
            links, features = self.links[node], self.chain.features.at(node)
            links[:] = 0
            add_scaled(links, 0, self.barriers, node * len(links), 1, len(links))
            add_rows(links, weights.per_action, features.ids, features.values)

    def score_rows(self, weights: Weights, example: int) -> None:
        first = self.chain.starts[example]
        for step in range(self.chain.length(example)):
            if self.rows.starts[first + step + 1] < len(self.rows.ids):
                weights.prefetch(self.rows.at(first + step + 1))
            row, emissions = self.rows.at(first + step), self.emissions[step]
            emissions[:] = 0
            add_rows(emissions, weights.per_action, row.ids, row.values)

    def viterbi(self, example: int, costs: Floats, loss_weight: float, path: Ints) -> None:
        """Write the best path, with `loss_weight` times `costs` (rows, columns) added to scores."""
        length, width = self.chain.length(example), self.links.shape[1]
        for step in range(length):
            cells = self.cells[step]
            cells[:] = -np.inf
            if step == 0:
                raise_to(cells, 0, self.links, 0, 0, width)
            for node in range(1, len(self.sources) if step else 0):
                arrival, group = self.cells[step - 1, self.sources[node]], self.chain.groups[node]
                raise_to(cells, group * width, self.links, node * width, arrival, width)
            for at in range(0, len(cells), width):
                add_scaled(cells, at, self.emissions, step * width, 1, width)
                if loss_weight != 0:
                    row = self.chain.starts[example] + step
                    add_scaled(cells, at, costs, row * width, loss_weight, width)
            if step % _RECENTRE == _RECENTRE - 1:
                peak = cells[self._best_cell(step)]
                for cell in range(len(cells)):
                    cells[cell] -= peak
        self._trace_back(length, path)

    def _best_cell(self, step: int) -> int:
        best, peak = 0, -np.inf
        for cell in range(self.cells.shape[1]):
            if self.cells[step, cell] > peak:
                best, peak = cell, self.cells[step, cell]
        return best

    def _trace_back(self, length: int, path: Ints) -> None:
        """Finding each source again here is cheaper than noting every one on the way forward."""
        cell = self._best_cell(length - 1) if length else 0
        for step in range(length - 1, -1, -1):
            group, action = divmod(cell, self.links.shape[1])
            path[step], best = action, -np.inf
            for node in range(1, len(self.sources) if step else 0):
                value = self.cells[step - 1, self.sources[node]] + self.links[node, action]
                if value > best and self.chain.groups[node] == group:
                    cell, best = self.sources[node], value

    def path_score(self, path: Ints) -> float:
        total, node = 0.0, 0
        for step in range(len(path)):
            total += self.emissions[step, path[step]] + self.links[node, path[step]]
            node = self.chain.after(node, path[step])
        return total

    def forward_backward(self, length: int, n_nodes: int, scale: float) -> float:
        """Returns log Z for the scores times `scale`, and spoils them: `emissions` become each
        step's marginals, and `counts` are set."""
        log_z = length * _exponentiate(self.links[:n_nodes], self.links.shape[1], scale)
        for step in range(length):
            log_z += _exponentiate(
                self.emissions[step : step + 1], self.chain.legal.shape[1], scale
            )
            log_z += np.log(self._forward(step))
        self.counts[:n_nodes] = 0
        self.ahead[(length - 1) & 1] = 1
        for step in range(length - 1, -1, -1):
            self._backward(step)
        for node in range(n_nodes):
            for action in range(self.links.shape[1]):
                self.counts[node, action] *= self.links[node, action]
        return log_z

    def _forward(self, step: int) -> float:
        """Fill a row of cells so that it sums to 1, and return the sum that it had."""
        cells, emissions, width = self.cells[step], self.emissions[step], self.links.shape[1]
        cells[:] = 0
        if step == 0:
            add_scaled(cells, 0, self.links, 0, 1, width)
        for node in range(1, len(self.sources) if step else 0):
            arrival, group = self.cells[step - 1, self.sources[node]], self.chain.groups[node]
            add_scaled(cells, group * width, self.links, node * width, arrival, width)
        total = np.float32(0)
        for at in range(0, len(cells), width):
            total += dot(cells, at, emissions, 0, width)
        for action in range(self.chain.legal.shape[1]):
            emissions[action] /= total
        for at in range(0, len(cells), width):
            for action in range(width):
                cells[at + action] *= emissions[action]
        return float(total)

    def _backward(self, step: int) -> None:
        later, earlier = self.ahead[step & 1], self.ahead[1 - (step & 1)]
        emissions, width = self.emissions[step], self.links.shape[1]
        for action in range(width):
            marginal = np.float32(0)
            for cell in range(action, len(later), width):
                marginal += self.cells[step, cell] * later[cell]
                later[cell] *= emissions[action]
            emissions[action] = marginal
        earlier[:] = 0
        if step == 0:
            add_scaled(self.counts, 0, later, 0, 1, width)
        for node in range(1, len(self.sources) if step else 0):
            source, at = self.sources[node], self.chain.groups[node] * width
            if self.cells[step - 1, source] > 0:
                earlier[source] = dot(self.links, node * width, later, at, width)
                add_scaled(
                    self.counts, node * width, later, at, self.cells[step - 1, source], width
                )


@jitable
def _exponentiate(scores: Floats, n_columns: int, scale: float) -> float:
    """Turn scaled scores into factors of at most 1, and return the log of what was divided out."""
    peak = np.float32(-np.inf)
    for row in scores:
        for score in row[:n_columns]:
            peak = max(peak, score)
    for row in scores:
        for column in range(n_columns):
            gap = (row[column] - peak) * np.float32(scale)
            row[column] = np.exp(max(gap, _FLOOR)) if gap != -np.inf else 0
    return float(peak) * scale


def new_trellis(chain: Chain, rows: Rows) -> Trellis:
    (n_nodes, n_actions), steps = chain.legal.shape, int(np.diff(chain.starts).max(initial=1))
    barriers = aligned_zeros(n_nodes, n_actions)
    barriers[:] = -np.inf
    barriers[:, :n_actions][chain.legal] = 0
    n_cells = len(chain.targets) * barriers.shape[1]
    sources = np.zeros(n_nodes, np.int64)
    groups, actions = np.nonzero(chain.targets >= 0)
    sources[chain.targets[groups, actions]] = groups * barriers.shape[1] + actions
    return Trellis(
        chain=chain,
        rows=rows,
        barriers=barriers,
        sources=sources,
        emissions=aligned_zeros(steps, n_actions),
        links=aligned_zeros(n_nodes, n_actions),
        cells=aligned_zeros(steps, n_cells),
        counts=aligned_zeros(n_nodes, n_actions),
        ahead=aligned_zeros(2, n_cells),
    )


@kernel
def viterbi_all(trellis: Trellis, weights: Weights, examples: Longs, actions: Ints) -> None:
    """Write the best path of each example to `actions`, one after another."""
    trellis.score_links(weights, len(trellis.sources))
    filled = 0
    for example in examples:
        trellis.score_rows(weights, example)
        trellis.viterbi(example, trellis.emissions, 0.0, actions[filled:])
        filled += trellis.chain.length(example)


@kernel
def marginals_all(trellis: Trellis, weights: Weights, examples: Longs, out: Doubles) -> None:
    """Write each step's marginals to its row of `out` (rows, actions)."""
    for example in examples:
        first, length = trellis.chain.starts[example], trellis.chain.length(example)
        n_nodes = trellis.nodes_in_use(example)
        trellis.score_links(weights, n_nodes)
        trellis.score_rows(weights, example)
        trellis.forward_backward(length, n_nodes, 1.0)
        for step in range(length):
            copy_into(out[first + step], trellis.emissions[step, : out.shape[1]])
