"""The layers between an encoder's vectors and the scores of actions."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sp2rl.arrays import Array, owners
from sp2rl.compiling.simd import LANES
from sp2rl.features.rows import Rows
from sp2rl.nn.blueprint import HeadSizes
from sp2rl.nn.compiled_head import HeadArrays
from sp2rl.nn.row_finder import TableRows
from sp2rl.scorers.decisions import Decisions

_DENSE_ENOUGH = 32
"""One matrix product scores all outputs, unless that is this many times as many as are asked for."""


class ScoreHead(nn.Module):
    """Adds up rows of a table for a state and an action: see `row_finder`.

    With no `hidden` layer, the sum holds the score of each output. With one, a ReLU and a row of
    `output` follow. For a task without items, each feature has a row as well.
    """

    def __init__(self, sizes: HeadSizes, item_width: int, hidden: int) -> None:
        super().__init__()
        self.width = -(-(hidden or sizes.outputs) // LANES) * LANES
        self.n_places, spread = sizes.places + sizes.action_places, 0.1 if hidden else 0.0
        bound = 1 / math.sqrt(max(item_width * self.n_places, 1))

        def rows(count: int, deviation: float) -> nn.Parameter:
            return nn.Parameter(deviation * torch.randn(count, self.width))

        self.items = nn.Parameter(
            torch.empty(self.n_places * self.width, item_width).uniform_(-bound, bound)
        )
        self.item_bias = nn.Parameter(torch.zeros(self.n_places * self.width))
        self.constants = rows(1 + sum(sizes.symbols), spread)
        self.state_features = rows(sizes.state_features, spread)
        self.action_features = rows(sizes.action_features, spread)
        self.output = rows(sizes.outputs if hidden else 0, 0.5 / math.sqrt(self.width))
        self.output_bias = nn.Parameter(torch.zeros(len(self.output)))

    @property
    def first_item_row(self) -> int:
        return 1 + len(self.constants)

    @property
    def is_additive(self) -> bool:
        """Whether a score is a sum of a part for the focus and a part for the symbols."""
        return not (len(self.output) or len(self.state_features) or len(self.action_features))

    def item_rows(self, vectors: Tensor) -> Tensor:
        return functional.linear(vectors, self.items, self.item_bias).view(-1, self.width)

    def table(self, item_rows: list[Tensor]) -> Tensor:
        return torch.cat([self.constants.new_zeros(1, self.width), self.constants, *item_rows])

    def arrays(self, table: Tensor) -> HeadArrays:
        parts = table, self.state_features, self.action_features, self.output, self.output_bias
        return HeadArrays(*(part.detach().float().cpu().numpy() for part in parts))

    def state_sums(self, table: Tensor, rows: TableRows, decisions: Decisions | None) -> Tensor:
        """(states, width). Without `decisions`, features are left out."""
        sums = _sum_rows(table, rows.of_states)
        if len(self.state_features) and decisions is not None:
            matrix = decisions.state_matrix()
            features = Rows(matrix.indptr, matrix.indices, matrix.data)
            sums = sums + _sum_features(self.state_features, features)
        return sums

    def action_sums(
        self, table: Tensor, rows: TableRows, decisions: Decisions | None
    ) -> Tensor | None:
        """(slots, width), or None if actions add nothing."""
        parts = [_sum_rows(table, rows.of_actions)] if rows.of_actions.shape[1] else []
        if len(self.action_features) and decisions is not None:
            parts.append(_sum_features(self.action_features, decisions.shared))
        return sum(parts[1:], parts[0]) if parts else None

    def forward(self, state_sums: Tensor, action_sums: Tensor | None, rows: TableRows) -> Tensor:
        """The score of each slot."""
        states, outputs = (
            indices(each, self.items) for each in (owners(rows.starts), rows.outputs)
        )
        sums = state_sums
        if action_sums is not None:
            sums = state_sums.index_select(0, states) + action_sums
            states = torch.arange(len(sums), device=sums.device)
        if len(self.output):
            if len(sums) * len(self.output) > _DENSE_ENOUGH * len(outputs):
                products = sums.relu().index_select(0, states) * self.output.index_select(
                    0, outputs
                )
                return products.sum(dim=1) + self.output_bias.index_select(0, outputs)
            sums = functional.linear(sums.relu(), self.output, self.output_bias)
        return sums.flatten().index_select(0, states * sums.shape[1] + outputs)


def indices(array: Array, like: Tensor) -> Tensor:
    """An array of indices, on the device of `like`."""
    return torch.as_tensor(array.astype(np.int64), device=like.device)


def _sum_rows(table: Tensor, rows: Array) -> Tensor:
    return functional.embedding_bag(indices(rows, table), table, mode="sum")


def _sum_features(table: Tensor, features: Rows) -> Tensor:
    values = torch.as_tensor(features.values, dtype=table.dtype, device=table.device)
    ids, starts = indices(features.ids, table), indices(features.starts[:-1], table)
    return functional.embedding_bag(ids, table, starts, mode="sum", per_sample_weights=values)
