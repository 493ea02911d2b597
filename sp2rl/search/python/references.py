"""Estimates of the least reachable loss, for a task in plain Python that has no oracle.

They roll a reference policy out on the user's own states. That needs no features, so it is tens of
times quicker than rolling out a policy through the interpreted loops.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sp2rl.errors import TaskError
from sp2rl.search.python.nodes import final_loss
from sp2rl.search.python.survey import Walker

if TYPE_CHECKING:
    from sp2rl.search.python.task import Task

Plan = list[Any]
Outcome = tuple[float, Plan]
"""A loss, and the actions that reach it."""

_FEW_PATHS = 2000
_RESTARTS, _SWEEPS = 3, 5


class Guide(Walker):
    """One example, with its gold output. This class asks the task's own oracle."""

    def __init__(self, task: "Task", x: Any, y: Any, max_steps: int) -> None:
        super().__init__(task, x, task.survey_.mutates)
        self.y, self.max_steps = y, max_steps

    def least_loss(self, state: Any, depth: int) -> float:
        """What can still be reached from a state that `depth` steps led to."""
        return float(self.task.oracle(self.x, state, self.y))

    def finish(self, state: Any, choose: Callable[[Any, int], Any]) -> Outcome:
        """Roll out `choose(state, steps taken)`."""
        x, done, step, taken = self.x, self.task.done, self.step, list[Any]()
        while not done(x, state):
            if len(taken) == self.max_steps:
                raise TaskError(
                    f"endless episode: the input {x!r:.200} is not done after {len(taken):,} steps, "
                    f"which end {taken[-8:]!r:.200}; if that is right, give max_steps()"
                )
            taken.append(choose(state, len(taken)))
            state = step(x, state, taken[-1])
        return final_loss(self.task, x, state, self.y), taken


class GivenReference(Guide):
    def least_loss(self, state: Any, depth: int) -> float:
        return self.finish(state, self._choose)[0]

    def _choose(self, state: Any, _: int) -> Any:
        action = self.task.reference(self.x, state, self.y)
        if action not in self.actions(state):
            raise TaskError(
                f"reference() chose {action!r}, which is not legal in the state {state!r:.200}"
            )
        return action


class FoundReference(Guide):
    """Searches once for a path of low loss, the plan, and from any state keeps as near to it as it can."""

    _plan: Plan | None = None

    def least_loss(self, state: Any, depth: int) -> float:
        if self._plan is None:
            self._plan = self._search()
        return self._resume(state, depth, self._plan)[0]

    def _search(self) -> Plan:
        start = self.task.start(self.x)
        best = self._resume(start, 0, _as_plan(self.y))
        if best[0] > 0 and math.prod(self.widths()) <= _FEW_PATHS:
            paths = zip(self._enumerate(start, []), range(2 * _FEW_PATHS), strict=False)
            best = min(best, *(outcome for outcome, _ in paths), key=_loss)
        rng, begin = random.Random(0), best
        for _ in range(_RESTARTS):
            if best[0] == 0:
                break
            best = min(best, self._climb(begin), key=_loss)
            begin = self.finish(start, lambda state, _: rng.choice(self.actions(state)))
        return best[1]

    def _enumerate(self, state: Any, taken: Plan) -> Iterator[Outcome]:
        pending = [(state, taken)]
        while pending and len(taken) <= self.max_steps:
            state, taken = pending.pop()
            if self.task.done(self.x, state):
                yield final_loss(self.task, self.x, state, self.y), taken
            else:
                pending += [(self.step(self.x, state, a), [*taken, a]) for a in self.actions(state)]

    def _climb(self, best: Outcome) -> Outcome:
        """Change one action at a time, for as long as that lowers the loss."""
        for _ in range(_SWEEPS):
            before, state, depth = best[0], self.task.start(self.x), 0
            while depth < len(best[1]) and best[0] > 0:
                plan = best[1]
                for action in self.actions(state):
                    loss, rest = self._resume(self.step(self.x, state, action), depth + 1, plan)
                    if loss < best[0]:
                        best = loss, [*plan[:depth], action, *rest]
                state, depth = self.step(self.x, state, best[1][depth]), depth + 1
            if best[0] in (before, 0):
                break
        return best

    def _resume(self, state: Any, depth: int, plan: Plan) -> Outcome:
        """The best of a few ways to rejoin the plan.

        Where paths differ in length, the state may be a step ahead or behind. Where the plan's
        action is taken already, as in a permutation, its earliest legal one may serve better.
        """
        strayed = False

        def from_place(first: int) -> Callable[[Any, int], Any]:
            def choose(state: Any, steps: int) -> Any:
                nonlocal strayed
                actions, place = self.actions(state), min(first + steps, len(plan) - 1)
                if plan and plan[place] in actions and first + steps <= 2 * len(plan):
                    return plan[place]
                strayed = True
                if first + steps > len(plan):  # Repeating one action might never end.
                    return random.Random(steps).choice(actions)
                return _earliest(plan, actions)

            return choose

        shifts = (0, -1, 1) if self.task.survey_.ragged else (0,)
        outcomes = [self.finish(state, from_place(max(depth + shift, 0))) for shift in shifts]
        if strayed and not self.task.survey_.ragged:
            outcomes.append(self.finish(state, lambda at, _: _earliest(plan, self.actions(at))))
        return min(outcomes, key=_loss)


def _earliest(plan: Plan, actions: list[Any]) -> Any:
    return next((action for action in plan if action in actions), actions[0])


def _loss(outcome: Outcome) -> float:
    return outcome[0]


def _as_plan(y: Any) -> Plan:
    """A gold output is often the very list of actions that builds it, so the search starts there."""
    items = y.tolist() if isinstance(y, np.ndarray) else y
    plan = list(items) if isinstance(items, Sequence) else [items]
    return [item for item in plan if not hasattr(item, "__array__") or np.ndim(item) == 0]
