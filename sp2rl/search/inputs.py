"""Encoded inputs, and the sizes that loops and scorers need to know of them."""

from dataclasses import dataclass

import numpy as np

from sp2rl.arrays import Longs
from sp2rl.errors import TaskError
from sp2rl.features.rows import NO_ROWS, Rows
from sp2rl.limits import check_action_count, check_steps
from sp2rl.search.chain import Chain
from sp2rl.search.contract import Layout, Space
from sp2rl.search.items import NO_FOCUS, FocusLayout


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Encoded inputs: their search space, and the sizes of the buffers that loops need for it."""

    space: Space
    max_steps: Longs
    """For each example, a bound on the length of its paths."""
    usual_steps: Longs | None = None
    """For each example, a typical length, where `max_steps` is far above it."""
    state_size: int
    n_actions: int
    """Fixed by training if there are state features; else it may vary with the inputs."""
    n_features: int = 0
    """Ids in `rows` and from `Space.features` are below this."""
    n_shared: int = 0
    """Ids from `Space.action_features` are below this."""
    max_features: int = 0
    """The most that one call of `Space.features` or `Space.action_features` adds."""
    rows: Rows = NO_ROWS
    """State features that are known in advance; `Space.row` picks one row."""
    max_width: int | None = None
    """A bound on an example's distinct states (by `Space.key`, if given) after any one step."""
    chain: Chain | None = None
    """The same space and features as a small automaton, if they are one: it decodes much faster."""
    sorts_items: bool = False
    """Each action picks an item that is left, and an item's features never change. The best path is
    then the start state's actions in the order of their scores, which takes no search."""
    focus: FocusLayout = NO_FOCUS
    """The sizes of what the space tells a network."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_steps", np.asarray(self.max_steps, np.int64))
        check_action_count(self.n_actions)
        check_steps(self.max_steps)
        if len(self.rows.ids) and self.rows.ids.view(np.uint32).max() >= self.n_features:
            raise TaskError(
                "the task's precomputed rows hold a feature id outside range(n_features)"
            )

    @property
    def typical_steps(self) -> Longs:
        return self.max_steps if self.usual_steps is None else self.usual_steps

    @property
    def n_action_symbols(self) -> int:
        return int(self.focus.action_symbols or self.n_actions)

    @property
    def layout(self) -> Layout:
        return Layout(int(self.n_actions), int(self.n_features), int(self.n_shared))
