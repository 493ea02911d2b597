"""A network as the scorer of the examples that it has encoded."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sp2rl.arrays import Doubles, Floats, Ints, Longs, ranges
from sp2rl.features.rows import ALL_ONES, NO_ROWS, Rows
from sp2rl.nn.compiled_head import HeadScorer
from sp2rl.nn.head import indices
from sp2rl.nn.memory import Recollections
from sp2rl.nn.model import Encoding, ScoringNetwork
from sp2rl.nn.row_finder import BIAS_ROW, NO_ROW, RowFinder, TableRows, new_row_finder, rows_of
from sp2rl.scorers.base import Scorer
from sp2rl.scorers.decisions import Decisions, Origins, start_states
from sp2rl.scorers.linear.weights import NO_SCORER, Weights
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import Layout


class Scored(NamedTuple):
    """Some decisions with their `scores`. `of_network` is the network's part, which autograd follows."""

    decisions: Decisions
    of_network: Tensor
    scores: Doubles


class EncodedScorer(Scorer):
    """The scores of a network plus those of linear `weights`, if given, for the examples of `encoding`."""

    def __init__(
        self,
        network: ScoringNetwork,
        weights: Weights | None,
        batch: SearchBatch,
        encoding: Encoding,
    ) -> None:
        self._network, self._weights, self._batch = network, weights, batch
        self._table, self._item_rows = encoding
        self._arrays = network.head.arrays(self._table)
        self._recollections = Recollections()

    @property
    def remembers(self) -> bool:
        return self._network.memory is not None

    def compiled(self, layout: Layout) -> HeadScorer | None:
        """None for a network with a memory, which a state does not hold."""
        if self.remembers:
            return None
        sizes = self._network.blueprint.sizes
        return HeadScorer(
            arrays=self._arrays,
            finder=self._finder(),
            linear=NO_SCORER if self._weights is None else self._weights.compiled(layout),
            adds_linear=self._weights is not None,
            state_rows=np.empty(sizes.places + len(sizes.symbols) + 1, np.int32),
            action_rows=np.empty(sizes.action_places, np.int32),
            sums=np.empty((3, self._table.shape[1]), np.float32),
            ones=ALL_ONES,
        )

    def scores(self, decisions: Decisions) -> Doubles:
        with torch.no_grad():
            return self.scored(decisions).scores

    def scored(self, decisions: Decisions) -> Scored:
        origins, memory = decisions.origins, self._network.memory
        rows = rows_of(self._batch, self._finder(), origins, decisions.starts, decisions.actions)
        recalled = (
            None
            if memory is None
            else memory.sums(self._recollections.of(origins, memory, self._step_inputs))
        )
        return self._scored(decisions, rows, recalled)

    def chain_scores(self, examples: Longs) -> tuple[Floats, Floats] | None:
        if not self._network.fits_chain(self._batch):
            return None
        with torch.no_grad():
            parts, n_actions = self.scored_chain(examples), self._batch.layout.n_actions
        emissions, transitions = (
            part.scores.reshape(-1, n_actions).astype(np.float32) for part in parts
        )
        return emissions, transitions

    def scored_chain(self, examples: Longs) -> tuple[Scored, Scored]:
        """The emissions of the examples' steps and the transitions, as decisions among all actions."""
        chain, symbols = self._batch.inputs.chain, self._batch.inputs.focus.node_symbols
        assert chain is not None and symbols is not None
        steps = ranges(chain.starts[examples], chain.starts[examples + 1] - chain.starts[examples])
        of_steps = np.stack([self._item_rows[steps], np.full(len(steps), BIAS_ROW)], axis=1)
        of_nodes = np.where(symbols < 0, NO_ROW, self._finder().symbol_rows[:-1] + symbols)
        no_features = NO_ROWS._replace(starts=np.zeros(len(steps) + 1, np.int64))
        return (
            self._among_all(of_steps, steps, no_features),
            self._among_all(
                np.pad(of_nodes, [(0, 0), (0, 1)]), np.full(len(symbols), -1), chain.features
            ),
        )

    def _among_all(self, table_rows: Ints, row_indices: Longs, own: Rows) -> Scored:
        size, layout = len(row_indices), self._batch.layout
        decisions = Decisions(
            layout=layout,
            origins=start_states(np.zeros(size, np.int64)),
            rows=self._batch.inputs.rows,
            row_indices=row_indices,
            own=own,
            starts=np.arange(size + 1) * layout.n_actions,
            actions=np.tile(np.arange(layout.n_actions, dtype=np.int32), size),
            costs=np.zeros(size * layout.n_actions),
            shared=NO_ROWS,
        )
        no_rows = np.empty((len(decisions.actions), 0), np.int32)
        return self._scored(
            decisions, TableRows(decisions.starts, table_rows, no_rows, decisions.actions)
        )

    def _scored(
        self, decisions: Decisions, rows: TableRows, recalled: Tensor | None = None
    ) -> Scored:
        head = self._network.head
        sums = head.state_sums(self._table, rows, decisions)
        sums = sums if recalled is None else sums + recalled
        of_network = head(sums, head.action_sums(self._table, rows, decisions), rows)
        scores = of_network.detach().cpu().numpy().astype(np.float64)
        if self._weights is not None:
            scores += self._weights.scores(decisions)
        return Scored(decisions, of_network, scores)

    def _step_inputs(self, origins: Origins) -> Tensor:
        """What the memory reads of the action that follows each of `origins` on its path."""
        head, memory = self._network.head, self._network.memory
        assert memory is not None
        taken = origins.actions[origins.firsts + origins.steps]
        rows = rows_of(self._batch, self._finder(), origins, np.arange(len(taken) + 1), taken)
        sums, of_actions = (
            head.state_sums(self._table, rows, None),
            head.action_sums(self._table, rows, None),
        )
        sums = sums if of_actions is None else sums + of_actions
        return memory.inputs(sums, indices(rows.outputs, sums))

    def _finder(self) -> RowFinder:
        return new_row_finder(self._batch, self._network.blueprint.sizes, self._item_rows)
