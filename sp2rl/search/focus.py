"""The focus and the symbols of many states, as arrays."""

import numpy as np

from sp2rl.arrays import Ints, Longs
from sp2rl.compiling import Record
from sp2rl.errors import TaskError
from sp2rl.search.contract import Space, State
from sp2rl.search.inputs import Inputs


class FocusTable(Record):
    """What a `Space` says of some states and of their actions, checked. -1 stands for none.

    Attributes
    ----------
    focus : array of shape (states, places)
    symbols : array of shape (states, symbols)
    action_focus : array of shape (slots, action places)
    action_symbols : array of shape (slots,)
    symbol_sizes, n_action_symbols
        As in `FocusLayout`.
    """

    focus: Ints
    symbols: Ints
    action_focus: Ints
    action_symbols: Ints
    symbol_sizes: Longs
    n_action_symbols: int

    def write_state(self, space: Space, state: State, row: int) -> None:
        focus, symbols = self.focus[row], self.symbols[row]
        focus[:] = -1
        symbols[:] = -1
        if len(focus):
            space.focus(state, focus)
        if len(symbols):
            space.symbols(state, symbols)
        for place in range(len(symbols)):
            if not -1 <= symbols[place] < self.symbol_sizes[place]:
                raise TaskError("the task gave a symbol outside the range that it declared")

    def write_action(self, space: Space, state: State, action: int, slot: int) -> None:
        focus = self.action_focus[slot]
        focus[:] = -1
        if len(focus):
            space.action_focus(state, action, focus)
        self.action_symbols[slot] = space.action_symbol(state, action)
        if not 0 <= self.action_symbols[slot] < self.n_action_symbols:
            raise TaskError("the task gave an action symbol outside the range that it declared")


def new_focus_table(inputs: Inputs, n_states: int, n_slots: int) -> FocusTable:
    """A table to fill, with room for this many states and this many actions of them all."""
    layout = inputs.focus
    return FocusTable(
        focus=np.empty((n_states, layout.places), np.int32),
        symbols=np.empty((n_states, len(layout.symbols)), np.int32),
        action_focus=np.empty((n_slots, layout.action_places), np.int32),
        action_symbols=np.empty(n_slots, np.int32),
        symbol_sizes=np.array(layout.symbols, np.int64),
        n_action_symbols=inputs.n_action_symbols,
    )
