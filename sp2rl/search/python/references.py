"""The least loss that a task in plain Python can still reach from a state, or an estimate of it.

An estimate rolls a reference policy out on the user's own states. That needs no features and no
numbering of actions, so it is much quicker than the general loops of `sp2rl.rollouts`.
"""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from sp2rl.errors import TaskError
from sp2rl.search.python.methods import TaskMethods, final_loss
from sp2rl.search.python.survey import Survey
from sp2rl.search.python.walking import Chooser, InputWalker, at_random, stepper

Plan = list[Any]
"""The actions of a path."""
Outcome = tuple[float, Plan]
"""A loss, and the actions that reach it."""

_FEW_PATHS = 2000
_RESTARTS, _SWEEPS = 3, 5


class LeastLoss(InputWalker):
    """Knows one example's gold output `y`, and tells how low a loss its states can still reach."""

    def __init__(self, task: TaskMethods, survey: Survey, x: Any, y: Any, max_steps: int) -> None:
        super().__init__(task, x, stepper(task, survey.mutates), max_steps)
        self.y, self.ragged = y, survey.ragged

    def from_state(self, state: Any, depth: int) -> float:
        """The least loss that can be reached from a state that `depth` steps led to."""
        raise NotImplementedError

    def _roll_out(self, state: Any, choose: Chooser) -> Outcome:
        last, taken = self.walk(state, choose)
        return final_loss(self.task, self.x, last, self.y), taken


class GivenOracle(LeastLoss):
    """Asks the task's `oracle`."""

    def from_state(self, state: Any, depth: int) -> float:
        return float(self.task.oracle(self.x, state, self.y))


class GivenReference(LeastLoss):
    """Rolls out the task's `reference`."""

    def from_state(self, state: Any, depth: int) -> float:
        return self._roll_out(state, self._choose)[0]

    def _choose(self, state: Any, actions: list[Any], n_steps: int) -> Any:
        action = self.task.reference(self.x, state, self.y)
        if action not in actions:
            raise TaskError(
                f"reference() chose {action!r}, which is not legal in the state {state!r:.200}"
            )
        return action


class FoundReference(LeastLoss):
    """Searches once for a path of low loss, the plan. Roll-outs keep as near to it as they can."""

    _plan: Plan | None = None

    def from_state(self, state: Any, depth: int) -> float:
        if self._plan is None:
            self._plan = self._search()
        return self._rejoin(state, depth, self._plan)[0]

    def _search(self) -> Plan:
        """Try the gold output as a plan, then all paths if they are few, then local search."""
        start = self.task.start(self.x)
        best = self._rejoin(start, 0, _as_plan(self.y))
        if best[0] > 0 and math.prod(self.widths()) <= _FEW_PATHS:
            best = min([best, *islice(self._every_outcome(start), 2 * _FEW_PATHS)], key=_loss)
        draw, begin = at_random(), best
        for _ in range(_RESTARTS):
            if best[0] == 0:
                break
            best = min(best, self._climb(begin), key=_loss)
            begin = self._roll_out(start, draw)
        return best[1]

    def _every_outcome(self, start: Any) -> Iterator[Outcome]:
        """The outcomes of all paths, depth first. It gives up at a path that is too long."""
        pending, taken = [(start, Plan())], Plan()
        while pending and len(taken) <= self.max_steps:
            state, taken = pending.pop()
            if self.task.done(self.x, state):
                yield final_loss(self.task, self.x, state, self.y), taken
            else:
                pending += [(after, [*taken, action]) for action, after in self.successors(state)]

    def _climb(self, best: Outcome) -> Outcome:
        """Change one action at a time, for as long as that lowers the loss."""
        for _ in range(_SWEEPS):
            before, state, depth = best[0], self.task.start(self.x), 0
            while depth < len(best[1]) and best[0] > 0:
                plan = best[1]
                for action, after in self.successors(state):
                    loss, rest = self._rejoin(after, depth + 1, plan)
                    if loss < best[0]:
                        best = loss, [*plan[:depth], action, *rest]
                state, depth = self.step(self.x, state, best[1][depth]), depth + 1
            if best[0] in (before, 0):
                break
        return best

    def _rejoin(self, state: Any, depth: int, plan: Plan) -> Outcome:
        """Finish a path by the plan in a few ways, and return the best outcome.

        Where paths differ in length, the state may be a step ahead of the plan or behind it. Where
        the plan's action is taken already, as in a permutation, its earliest legal one may serve.
        """
        strayed, length = False, len(plan)

        def from_place(first: int) -> Chooser:
            def choose(state: Any, actions: list[Any], n_steps: int) -> Any:
                nonlocal strayed
                place = first + n_steps
                if length and place <= 2 * length:
                    action = plan[place if place < length else -1]
                    if action in actions:
                        return action
                strayed = True
                if place > length:  # Repeating one action might never end.
                    return random.Random(n_steps).choice(actions)
                return _earliest(plan, actions)

            return choose

        shifts = (0, -1, 1) if self.ragged else (0,)
        outcomes = [self._roll_out(state, from_place(max(depth + shift, 0))) for shift in shifts]
        if strayed and not self.ragged:
            outcomes.append(self._roll_out(state, lambda _, legal, __: _earliest(plan, legal)))
        return min(outcomes, key=_loss)


def _earliest(plan: Plan, actions: list[Any]) -> Any:
    return next((action for action in plan if action in actions), actions[0])


def _loss(outcome: Outcome) -> float:
    return outcome[0]


def _as_plan(y: Any) -> Plan:
    """Read a gold output as a plan, since it is often the very list of actions that builds it."""
    items = y.tolist() if isinstance(y, np.ndarray) else y
    plan = list(items) if isinstance(items, Sequence) else [items]
    return [item for item in plan if not hasattr(item, "__array__") or np.ndim(item) == 0]
