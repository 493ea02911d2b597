"""Walk through a user's own states, without numbering actions or computing features."""

import copy
import pickle
import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from sp2rl.errors import TaskError
from sp2rl.search.python.methods import TaskMethods

Chooser = Callable[[Any, list[Any], int], Any]
"""Picks an action, given a state, its legal actions and the number of steps taken so far."""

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

    def walk(self, state: Any, choose: Chooser) -> Iterator[tuple[Any, list[Any], Any, Any]]:
        """Take the actions that `choose` picks, from `state` until the task is done.

        Each step yields its state, the legal actions, the one chosen, and the state after it.
        """
        x, done, step, taken = self.x, self.task.done, self.step, list[Any]()
        while not done(x, state):
            if (n_steps := len(taken)) >= self.max_steps:
                raise TaskError(
                    f"endless episode: the input {x!r:.200} is not done after {n_steps:,} steps, "
                    f"which end {taken[-8:]!r:.200}; if that is right, give max_steps()"
                )
            actions = self.actions(state)
            action = choose(state, actions, n_steps)
            taken.append(action)
            after = step(x, state, action)
            yield state, actions, action, after
            state = after

    def follow(
        self, state: Any, choose: Chooser, n_steps: int | None = None
    ) -> tuple[Any, list[Any]]:
        """The state where a walk ends, or stands after `n_steps`, and the actions that led there."""
        last, taken = state, []
        for _, _, action, after in islice(self.walk(state, choose), n_steps):
            last = after
            taken.append(action)
        return last, taken

    def random_states(self, rng: random.Random | None = None) -> Iterator[tuple[Any, list[Any]]]:
        """Each state of a random path from the start, with its legal actions.

        Without `rng` the path is always the same one, so that no other input can affect it.
        """
        for state, actions, _, _ in self.walk(self.task.start(self.x), at_random(rng)):
            yield state, actions

    def widths(self) -> list[int]:
        """The number of legal actions in each state of a random path."""
        return [len(actions) for _, actions in self.random_states()]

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


def at_random(rng: random.Random | None = None) -> Chooser:
    """A chooser that draws uniformly, by default with a new generator of a fixed seed."""
    choice = (rng or random.Random(0)).choice
    return lambda state, actions, n_steps: choice(actions)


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
    before, draw = None, at_random()

    def choose(state: Any, actions: list[Any], n_steps: int) -> Any:
        nonlocal before
        before = _snapshot(state)
        return draw(state, actions, n_steps)

    walker = InputWalker(task, x, partial(_step_in_place, task), _STEPS_WATCHED)
    steps = islice(walker.walk(task.start(x), choose), _STEPS_WATCHED)
    return any(_snapshot(state) != before for state, *_ in steps)


def _step_in_place(task: TaskMethods, x: Any, state: Any, action: Any) -> Any:
    """A `step` that changes its state need not return it."""
    after = task.step(x, state, action)
    return state if after is None else after


def _snapshot(state: Any) -> Any:
    try:
        return pickle.dumps(state)
    except (pickle.PicklingError, AttributeError, TypeError):
        return repr(getattr(state, "__dict__", state))
