"""What a task gives the compiled loops: a `Space` without the gold outputs, and a `Judge` with them."""

from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints, Longs
from sp2rl.compiling import Record
from sp2rl.errors import TaskError
from sp2rl.features.rows import Vector

State = Array
"""A row of `state_size` integers. Loops copy it freely, so it is all that a step may change."""

Tally = Doubles
"""The judge's running counts for one episode. Features never see it."""


class Layout(Record):
    """How many actions, state features and action features a problem has."""

    n_actions: int
    n_features: int
    n_shared: int


class ActionList(Record):
    """Collects a state's legal actions."""

    items: Ints
    used: Longs

    def add(self, action: int) -> None:
        size = self.used[0]
        if size == len(self.items) or not 0 <= action < len(self.items):
            raise TaskError("the task listed an action outside range(n_actions), or one twice")
        self.items[size] = action
        self.used[0] = size + 1


class FeatureList(Record):
    """Collects features with ids below `limit`."""

    ids: Ints
    values: Floats
    used: Longs
    limit: int

    def add(self, feature: int, value: float) -> None:
        size = self.used[0]
        if size == len(self.ids):
            raise TaskError("the task gave more features at once than its max_features")
        if not 0 <= feature < self.limit:
            raise TaskError(
                "the task gave a feature id outside range(n_features) or range(n_shared)"
            )
        if not np.isfinite(value):
            raise TaskError("the task gave a feature whose value is NaN or infinite")
        self.ids[size] = feature
        self.values[size] = value
        self.used[0] = size + 1

    def extend(self, vector: Vector, first_id: int) -> None:
        """Add a whole vector, with its ids shifted by `first_id`."""
        for place in range(len(vector.ids)):
            self.add(first_id + vector.ids[place], vector.value(place))

    def vector(self) -> Vector:
        return Vector(self.ids[: self.used[0]], self.values[: self.used[0]])


class Space(Record):
    """The search space of some inputs. Its fields are their arrays; it never sees a gold output.

    `start`, `done`, `actions` and `step` are required, and at least one source of features.
    """

    interpreted: ClassVar[bool] = False
    """True for a space over Python objects: its states are object arrays and nothing is compiled."""

    def start(self, example: int, state: State) -> None:
        """Write the start state of an example into `state`, which holds zeros."""
        raise NotImplementedError("a Space needs start()")

    def done(self, state: State) -> bool:
        raise NotImplementedError("a Space needs done()")

    def actions(self, state: State, out: ActionList) -> None:
        """Add each legal action of a state that is not done."""
        raise NotImplementedError("a Space needs actions()")

    def step(self, state: State, action: int) -> None:
        """Take a legal action, changing `state` in place."""
        raise NotImplementedError("a Space needs step()")

    def row(self, state: State) -> int:
        """Which of the precomputed `Inputs.rows` describes the state, or -1."""
        return -1

    def features(self, state: State, out: FeatureList) -> None:
        """Add further features of the state. Like a row's, each has a weight per action."""

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        """Add features of the state and an action together. Each has one weight, shared by all."""

    def prefetch(self, state: State) -> None:
        """Optional. Hint at the memory that `features` will read, for loops over many states."""

    def key(self, state: State) -> int:
        """Optional. Two states of one example, after equally many steps, may have the same key only
        if they have the same future: the same actions and features from there on."""
        return 0

    def focus(self, state: State, out: Ints) -> None:
        """Optional, for networks. Write the numbers of the `Items` that a state is about, such as a
        tagger's next token. `out` holds -1, for none, in each of `FocusLayout.places`."""

    def symbols(self, state: State, out: Ints) -> None:
        """Optional, for networks. Write small numbers that sum up the past, such as the last tags.
        `out` holds -1, for none."""

    def action_focus(self, state: State, action: int, out: Ints) -> None:
        """Optional, for networks. As `focus`, for the items that an action is about."""

    def action_symbol(self, state: State, action: int) -> int:
        """For networks: what an action does, as a number that means the same in every state."""
        return action


class Judge(Record):
    """The loss and the oracle. Its fields hold the gold outputs. Only `loss` is required."""

    oracle: ClassVar[Literal["exact", "approximate", "reference", "none"]] = "none"
    """What `costs` gives: the least reachable losses, estimates of them that are fit to train on,
    only a preference that makes a reference policy to roll out, or nothing."""

    def tally_size(self) -> int:
        return 0

    def start(self, space: Any, state: State, tally: Tally) -> None:
        """Set up the tally, which holds zeros, for a start state."""

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        """Update the tally for an action that is about to be taken in `state`."""

    def prefetch(self, space: Any, state: State, tally: Tally) -> None:
        """Optional. Hint at the memory that `track` will read in a state that is not done."""

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        """The task loss in a state that is done."""
        return np.nan

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        """Write the least loss reachable after each legal action, give or take one constant."""
        out[:] = 0

    def step_loss(self, space: Any, state: State, action: int) -> float:
        """Optional. The action's part of a loss that is a sum over steps. It may depend on the state
        only through its example, its step and its key."""
        return 0.0


def gives(part: Space | Judge, method: str) -> bool:
    """Whether a space or a judge has its own version of an optional method."""
    return getattr(type(part), method) is not getattr(
        Space if isinstance(part, Space) else Judge, method
    )


NO_JUDGE = Judge()
