"""Walk through a user's own states, without numbering actions or computing features."""

import copy
import pickle
import random
from collections.abc import Callable, Iterable
from typing import Any

from sp2rl.errors import TaskError
from sp2rl.search.python.methods import TaskMethods

Chooser = Callable[[Any, list[Any], int], Any]
"""Picks an action, given a state, its legal actions and the number of steps taken so far."""

Visitor = Callable[[Any, list[Any]], None]
"""Is shown a state and its legal actions."""

Until = Callable[[int], bool]
"""Says whether to stop a walk early, given the number of steps taken so far."""

Stepper = Callable[[Any, Any, Any], Any]
"""Gives the next state, like `TaskMethods.step`."""

_LONGEST_WALK = 20_000
_STEPS_WATCHED = 50


class InputWalker:
    """Follows the paths of the input `x`, and refuses endless episodes and dead ends.

    A path may take `max_steps` steps: by default what the task allows, or else 20,000.
    """

    def __init__(
        self, task: TaskMethods, x: Any, step: Stepper, max_steps: int | None = None
    ) -> None:
        self.task, self.x, self.step = task, x, step
        if max_steps is None:
            max_steps = task.max_steps(x)
        self.max_steps = _LONGEST_WALK if max_steps is None else max_steps

    def walk(
        self, state: Any, choose: Chooser, until: Until | None = None
    ) -> tuple[Any, list[Any]]:
        """Take the actions that `choose` picks, from `state` to the end or `until` says to stop.

        Returns the last state, and the actions that led there.
        """
        x, done, step, limit = self.x, self.task.done, self.step, self.max_steps
        taken: list[Any] = []
        n_steps = 0
        while not (until and until(n_steps)) and not done(x, state):
            if n_steps >= limit:
                raise TaskError(
                    f"endless episode: the input {x!r:.200} is not done after {n_steps:,} steps, "
                    f"which end {taken[-8:]!r:.200}; if that is right, give max_steps()"
                )
            action = choose(state, self.actions(state), n_steps)
            taken.append(action)
            state, n_steps = step(x, state, action), n_steps + 1
        return state, taken

    def random_walk(
        self, visit: Visitor, rng: random.Random | None = None, until: Until | None = None
    ) -> None:
        """Walk at random from the start, and `visit` each state on the way.

        Without `rng` the path is always the same one, so that no other input can affect it.
        """
        draw = (rng or random.Random(0)).choice

        def choose(state: Any, actions: list[Any], n_steps: int) -> Any:
            visit(state, actions)
            return draw(actions)

        self.walk(self.task.start(self.x), choose, until)

    def widths(self) -> list[int]:
        """The number of legal actions in each state of a random path."""
        widths: list[int] = []
        self.random_walk(lambda _, actions: widths.append(len(actions)))
        return widths

    def actions(self, state: Any) -> list[Any]:
        """The legal actions of a state that is not done. There must be at least one."""
        actions = self.task.actions(self.x, state)
        if type(actions) is not list:
            actions = action_list(actions)
        if not actions:
            raise TaskError(
                f"dead end: the state {state!r:.200} of the input {self.x!r:.200} is not done "
                "and has no action"
            )
        return actions

    def successors(self, state: Any) -> list[tuple[Any, Any]]:
        """Each legal action of a state, with the state that it leads to."""
        return [(action, self.step(self.x, state, action)) for action in self.actions(state)]


def at_random() -> Chooser:
    """A chooser that draws uniformly, from a new generator with a fixed seed."""
    draw = random.Random(0).choice
    return lambda state, actions, n_steps: draw(actions)


def action_list(actions: Any) -> list[Any]:
    """What a task's `actions` returned, as a list whose order is the same in every process."""
    if isinstance(actions, set | frozenset):
        return sorted(actions, key=repr)
    if not isinstance(actions, Iterable):
        raise TaskError(f"actions() must return a list, not {actions!r}")
    return list(actions)


def stepper(task: TaskMethods, mutates: bool) -> Stepper:
    """The task's `step`, on a copy of the state if it `mutates`: search returns to earlier states."""

    def step_on_copy(x: Any, state: Any, action: Any) -> Any:
        return _step_in_place(task, x, copy.deepcopy(state, {id(x): x}), action)

    return step_on_copy if mutates else task.step


def step_mutates(task: TaskMethods, x: Any) -> bool:
    """Whether `step` changes the state that it is given, in the first steps of a random path.

    A false alarm costs only the time of copying states.
    """
    mutated = False

    def watched_step(x: Any, state: Any, action: Any) -> Any:
        nonlocal mutated
        before = _snapshot(state)
        after = _step_in_place(task, x, state, action)
        mutated = _snapshot(state) != before
        return after

    walker = InputWalker(task, x, watched_step, _STEPS_WATCHED)
    walker.walk(task.start(x), at_random(), lambda n_steps: mutated or n_steps == _STEPS_WATCHED)
    return mutated


def _step_in_place(task: TaskMethods, x: Any, state: Any, action: Any) -> Any:
    """A `step` that changes its state need not return it."""
    after = task.step(x, state, action)
    return state if after is None else after


def _snapshot(state: Any) -> Any:
    try:
        return pickle.dumps(state)
    except (pickle.PicklingError, AttributeError, TypeError):
        return repr(getattr(state, "__dict__", state))
