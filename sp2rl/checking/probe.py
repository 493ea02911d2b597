"""Step through one example's states for the checks. All runs as Python, so every index is checked."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from textwrap import indent
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sp2rl.errors import TaskError
from sp2rl.features.rows import Vector
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import State, Tally
from sp2rl.search.focus import new_focus_table
from sp2rl.search.paths import Paths
from sp2rl.search.python.nodes import ObjectSpace

_MOST_CHARACTERS = 600

Item = TypeVar("Item")
Features = dict[int, float]


class FaultError(TaskError):
    """A fault, with the case that shows it."""


@dataclass(frozen=True, eq=False)
class Point:
    """A state, and the path that led to it."""

    state: State
    tally: Tally
    path: tuple[int, ...]


class NetworkView(NamedTuple):
    """What a network is told of a state or of an action. An action has one symbol."""

    focus: tuple[int, ...]
    symbols: tuple[int, ...]


class Probe:
    """Calls the task's space and judge on one example, and turns whatever goes wrong into a fault.

    `example` is its place in `batch`, and `number` is its place in the caller's data, for messages.
    `steps` counts the steps taken so far, so that each check can keep to a budget.
    """

    def __init__(self, batch: SearchBatch, example: int, number: int, rng: random.Random) -> None:
        self.batch, self.example, self.number, self.rng = batch, example, number, rng
        self.problem, self.steps = batch.problem(), 0
        self._table = new_focus_table(batch.inputs, 1, 1)
        self.root = Point(batch.new_states(1)[0], batch.new_tallies(1)[0], ())
        with self._blamed(self.root):
            self.problem.start(example, self.root.state, self.root.tally)

    def done(self, point: Point) -> bool:
        with self._blamed(point):
            return bool(self.problem.space.done(point.state))

    def actions(self, point: Point) -> list[int]:
        with self._blamed(point):
            count = self.problem.list_actions(point.state)
        actions = self.problem.scratch.actions.items[:count].tolist()
        if len(set(actions)) < count:
            raise self.fault("repeated action: the legal actions hold one twice", point)
        return actions

    def child(self, point: Point, action: int) -> Point:
        if len(point.path) >= self.batch.inputs.max_steps[self.example]:
            cause = f"endless episode: not done after its max_steps of {len(point.path):,}"
            raise self.fault(cause, point)
        child = Point(point.state.copy(), point.tally.copy(), (*point.path, action))
        with self._blamed(point, action):
            self.problem.step(child.state, child.tally, action)
        self.steps += 1
        return child

    def walk(self, point: Point, choose: Callable[[Point], int]) -> list[Point]:
        """The points of a path from `point` to the end, with the actions that `choose` picks."""
        points = [point]
        while not self.done(points[-1]):
            points.append(self.child(points[-1], choose(points[-1])))
        return points

    def some(self, items: list[Item], most: int) -> list[Item]:
        """The items, or a random sample of `most` if there are more."""
        return items if len(items) <= most else self.rng.sample(items, most)

    def at_random(self, point: Point) -> int:
        return self.rng.choice(self.actions(point))

    def by_oracle(self, point: Point) -> int:
        return self.rng.choice([a for a, regret in self.regrets(point).items() if regret == 0])

    def regrets(self, point: Point) -> dict[int, float]:
        """For each legal action, how much more the oracle says that it costs than the best."""
        actions = self.actions(point)
        out = np.full(len(actions), np.nan)
        with self._blamed(point):
            self.problem.regrets(point.state, point.tally, np.array(actions, np.int32), out)
        if not np.isfinite(out).all():
            raise self.fault("wrong oracle: a cost is NaN, infinite or left unset", point)
        return dict(zip(actions, out.tolist(), strict=True))

    def loss(self, point: Point) -> float:
        batch, function = self.batch, self.batch.task.output_loss()
        with self._blamed(point):
            if function is None:
                loss = float(batch.judge.loss(self.problem.space, point.state, point.tally))
            else:
                loss = float(function((batch.Y or [])[self.example], self.output(point)))
        if not 0 <= loss < np.inf:
            raise self.fault(f"bad loss: {loss} is not a number from 0 up", point)
        return loss

    def step_loss(self, point: Point, action: int) -> float:
        with self._blamed(point, action):
            return float(self.batch.judge.step_loss(self.problem.space, point.state, action))

    def key(self, point: Point) -> int:
        with self._blamed(point):
            return int(self.problem.space.key(point.state))

    def features(self, point: Point) -> Features:
        with self._blamed(point):
            return summed(
                self.problem.row_features(point.state), self.problem.own_features(point.state)
            )

    def action_features(self, point: Point, action: int) -> Features:
        if not self.batch.layout.n_shared:
            return {}
        with self._blamed(point, action):
            return summed(self.problem.action_features(point.state, action))

    def view(self, point: Point) -> NetworkView:
        table = self._table
        with self._blamed(point):
            table.write_state(self.problem.space, point.state, 0)
        return NetworkView(tuple(table.focus[0].tolist()), tuple(table.symbols[0].tolist()))

    def action_view(self, point: Point, action: int) -> NetworkView:
        table = self._table
        with self._blamed(point, action):
            table.write_action(self.problem.space, point.state, action, 0)
        return NetworkView(tuple(table.action_focus[0].tolist()), (int(table.action_symbols[0]),))

    def output(self, point: Point) -> Any:
        path = Paths.single(np.array(point.path, np.int32), self.example)
        with self._blamed(point):
            return self.batch.outputs(path)[0]

    def name(self, point: Point, action: int) -> str:
        """An action as the task's author knows it."""
        space, names = self.problem.space, self.batch.task.action_names()
        if isinstance(space, ObjectSpace):
            return repr(space.tree.moves(point.state[0])[action])
        return repr(names[action]) if names else f"action {action}"

    def fault(self, cause: str, *points: Point) -> FaultError:
        """An error that gives `cause`, the example, and the actions that lead to each point."""
        batch = self.batch
        lines = [
            f"example {self.number}: {_clipped(repr(batch.X[self.example]))}",
            f"gold output: {_clipped(repr((batch.Y or [])[self.example]))}",
            *(f"after the actions: {_clipped(self._spelt(point))}" for point in points),
        ]
        return FaultError(cause + "\n" + indent("\n".join(lines), "  "))

    def _spelt(self, point: Point) -> str:
        space, names = self.problem.space, self.batch.task.action_names()
        if isinstance(space, ObjectSpace):
            return repr(space.tree.follow(self.example, point.path)[1] if point.path else [])
        return repr([names[action] if names else action for action in point.path])

    @contextmanager
    def _blamed(self, point: Point, action: int | None = None) -> Iterator[None]:
        """Turn whatever the task's code raises into a fault that shows the state and the action."""
        try:
            yield
        except FaultError:
            raise
        except TaskError as error:
            raise self.fault(str(error), point) from None
        except Exception as error:
            taking = "" if action is None else f", on {self.name(point, action)}"
            raise self.fault(f"crash: {type(error).__name__}: {error}{taking}", point) from error


def summed(*vectors: Vector) -> Features:
    """The sum of sparse vectors, as a dictionary."""
    totals: Features = {}
    for vector in vectors:
        values = vector.values.tolist() or [1.0] * len(vector.ids)
        for feature, value in zip(vector.ids.tolist(), values, strict=True):
            totals[feature] = totals.get(feature, 0.0) + value
    return totals


def _clipped(text: str) -> str:
    text = " ".join(text.split()) if "\n" in text else text
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + " ..."


def differ(one: float, other: float) -> bool:
    """Whether two losses differ by more than rounding."""
    return not abs(one - other) <= 1e-6 * max(1.0, abs(one), abs(other))
