"""Which rows of a head's table a state and an action add up.

The table has a row of zeros, a bias, a row for each value of each symbol, and then for each encoded
item a row for each place of a state's focus and of an action's.
"""

from typing import NamedTuple

import numpy as np

from sp2rl.arrays import Ints, Longs, offsets
from sp2rl.compiling import Record, kernel
from sp2rl.errors import TaskError
from sp2rl.nn.blueprint import HeadSizes
from sp2rl.scorers.decisions import Origins
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import Space, State
from sp2rl.search.focus import FocusTable, new_focus_table

NO_ROW, BIAS_ROW, FIRST_SYMBOL_ROW = range(3)


class RowFinder(Record):
    """`item_rows` has each item's first row, or `NO_ROW` if it is not encoded.

    `scratch` is a buffer, so each thread needs its own finder.
    """

    scratch: FocusTable
    item_rows: Ints
    symbol_rows: Longs
    n_outputs: int

    def state_rows(self, space: Space, state: State, out: Ints) -> None:
        """Write a row for each place, one for each symbol, and the bias."""
        self.scratch.write_state(space, state, 0)
        focus, symbols = self.scratch.focus[0], self.scratch.symbols[0]
        for place in range(len(focus)):
            out[place] = self._item_row(focus[place], place)
        for place in range(len(symbols)):
            row = self.symbol_rows[place] + symbols[place]
            out[len(focus) + place] = row if symbols[place] >= 0 else NO_ROW
        out[len(out) - 1] = BIAS_ROW

    def action_rows(self, space: Space, state: State, action: int, out: Ints) -> int:
        """Write a row for each of the action's places, and return the output that scores it."""
        self.scratch.write_action(space, state, action, 0)
        for place in range(len(out)):
            item = self.scratch.action_focus[0, place]
            out[place] = self._item_row(item, self.scratch.focus.shape[1] + place)
        return min(self.scratch.action_symbols[0], self.n_outputs - 1)

    def _item_row(self, item: int, place: int) -> int:
        if item == -1:
            return NO_ROW
        if not 0 <= item < len(self.item_rows) or self.item_rows[item] == NO_ROW:
            raise TaskError("the task's focus names an item that is not of the state's own example")
        return self.item_rows[item] + place


def new_row_finder(batch: SearchBatch, sizes: HeadSizes, item_rows: Ints) -> RowFinder:
    symbol_rows = FIRST_SYMBOL_ROW + offsets(sizes.symbols)
    return RowFinder(new_focus_table(batch.inputs, 1, 1), item_rows, symbol_rows, sizes.outputs)


class TableRows(NamedTuple):
    """The rows of many states. State `i` has the slots from `starts[i]` on.

    Attributes
    ----------
    of_states : array of shape (states, places + symbols + 1)
    of_actions : array of shape (slots, action places)
    outputs : array of shape (slots,)
    """

    starts: Longs
    of_states: Ints
    of_actions: Ints
    outputs: Ints


def rows_of(
    batch: SearchBatch, finder: RowFinder, origins: Origins, starts: Longs, actions: Ints
) -> TableRows:
    """The rows of the states that `origins` lead to, with some `actions` of each."""
    focus = batch.inputs.focus
    rows = TableRows(
        starts,
        np.empty((len(origins.steps), focus.places + len(focus.symbols) + 1), np.int32),
        np.empty((len(actions), focus.action_places), np.int32),
        np.empty(len(actions), np.int32),
    )
    _replay(batch.inputs.space, finder, batch.new_states(1)[0], origins, actions, rows)
    return rows


@kernel
def _replay(
    space: Space, finder: RowFinder, state: State, origins: Origins, actions: Ints, out: TableRows
) -> None:
    """States that follow each other on one path are reached in one walk."""
    example, first, step = -1, -1, 0
    for index in range(len(origins.steps)):
        if (
            origins.examples[index] != example
            or origins.firsts[index] != first
            or origins.steps[index] < step
        ):
            example, first, step = origins.examples[index], origins.firsts[index], 0
            state[:] = 0
            space.start(example, state)
        while step < origins.steps[index]:
            space.step(state, origins.actions[first + step])
            step += 1
        finder.state_rows(space, state, out.of_states[index])
        for slot in range(out.starts[index], out.starts[index + 1]):
            out.outputs[slot] = finder.action_rows(
                space, state, actions[slot], out.of_actions[slot]
            )
