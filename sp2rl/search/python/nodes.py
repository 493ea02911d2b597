"""The `Space` and the `Judge` of a task in plain Python. A state is an array of one `Node`."""

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sp2rl.arrays import Doubles, Ints
from sp2rl.errors import TaskError
from sp2rl.features.rows import Vector
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State, Tally
from sp2rl.search.python.named import named_values

if TYPE_CHECKING:
    from sp2rl.search.python.task import Task

BIAS = ("(bias)", 1.0)
KEPT_ENTRIES = 400_000
"""How many nodes and feature vectors training remembers. Each takes some hundreds of bytes."""


class Node:
    """A user's state, with what has been worked out about it."""

    __slots__ = ("children", "depth", "done", "example", "kept", "key", "moves", "state", "vectors")

    def __init__(self, example: int, depth: int, state: Any, done: bool) -> None:
        self.example, self.depth, self.state, self.done = example, depth, state, done
        self.kept = False
        self.key: int | None = None
        self.moves: dict[int, Any] = {}
        self.children: dict[int, Node] = {}
        self.vectors: dict[int | None, Vector] = {}


class Tree:
    """The paths of some inputs, grown on demand.

    Training walks the same paths again and again, so up to `room` nodes and vectors are kept.
    """

    def __init__(self, task: "Task", X: list[Any], room: int = 0) -> None:
        self.task, self.X, self._room = task, X, room
        self._step = stepper(task, task.survey_.mutates)
        self._roots: dict[int, Node] = {}
        self._keys: dict[Hashable, int] = defaultdict(count().__next__)

    def root(self, example: int) -> Node:
        if example in self._roots:
            return self._roots[example]
        node = self._new_node(int(example), 0, self.task.start(self.X[example]))
        self._keep(node, self._roots, example)
        return node

    def child(self, node: Node, action: int) -> Node:
        if action in node.children:
            return node.children[action]
        state = self._step(self.X[node.example], node.state, self.moves(node)[action])
        child = self._new_node(node.example, node.depth + 1, state)
        if node.kept:
            self._keep(child, node.children, action)
        return child

    def follow(self, example: int, actions: Iterable[int]) -> tuple[Node, list[Any]]:
        """Where a path leads, and the user's actions along it."""
        node, taken = self.root(example), []
        for action in actions:
            taken.append(self.moves(node)[action])
            node = self.child(node, action)
        return node, taken

    def moves(self, node: Node) -> dict[int, Any]:
        """The user's legal actions by number."""
        if not node.moves:
            actions = legal_actions(self.task, self.X[node.example], node.state)
            names = self.task.survey_.actions
            node.moves = dict(enumerate(actions)) if names is None else names.numbered(actions)
        return node.moves

    def vector(self, node: Node, action: int | None) -> Vector:
        """The features of the state, or with an action those of both together."""
        if action in node.vectors:
            return node.vectors[action]
        task, x = self.task, self.X[node.example]
        if action is None:
            names = task.survey_.features
            features = (
                [BIAS, *named_values(task.features(x, node.state), names.raw)] if len(names) else []
            )
        else:
            names, move = task.survey_.shared, self.moves(node)[action]
            features = named_values(task.action_features(x, node.state, move), names.raw)
        vector = names.vector(features)
        if self._room > 0 or not node.kept:
            self._room -= node.kept
            node.vectors[action] = vector
        return vector

    def key(self, node: Node) -> int:
        if node.key is None:
            node.key = self._keys[self.task.key(self.X[node.example], node.state)]
        return node.key

    def _new_node(self, example: int, depth: int, state: Any) -> Node:
        return Node(example, depth, state, bool(self.task.done(self.X[example], state)))

    def _keep(self, node: Node, table: dict[int, Node], place: int) -> None:
        if self._room > 0:
            self._room -= 1
            table[place], node.kept = node, True


def legal_actions(task: "Task", x: Any, state: Any) -> list[Any]:
    actions = task.actions(x, state)
    if type(actions) is not list:
        if not isinstance(actions, Iterable):
            raise TaskError(f"actions() must return a list, not {actions!r}")
        unordered = isinstance(actions, set | frozenset)
        actions = sorted(actions, key=repr) if unordered else list(actions)
    return actions


def stepper(task: "Task", mutates: bool) -> Callable[[Any, Any, Any], Any]:
    """`task.step`, made safe for a search that returns to earlier states."""

    def step_on_copy(x: Any, state: Any, action: Any) -> Any:
        state = copy.deepcopy(state, {id(x): x})
        after = task.step(x, state, action)
        return state if after is None else after

    return step_on_copy if mutates else task.step


class ObjectSpace(Space):
    interpreted: ClassVar[bool] = True
    tree: Tree

    def start(self, example: int, state: State) -> None:
        state[0] = self.tree.root(example)

    def done(self, state: State) -> bool:
        return state[0].done

    def actions(self, state: State, out: ActionList) -> None:
        numbers = list(self.tree.moves(state[0]))
        if len(numbers) > len(out.items):
            raise TaskError(
                f"a state has {len(numbers)} actions, where {len(out.items)} were expected at "
                "most: set the task's max_actions"
            )
        out.items[: len(numbers)], out.used[0] = numbers, len(numbers)

    def step(self, state: State, action: int) -> None:
        state[0] = self.tree.child(state[0], int(action))

    def features(self, state: State, out: FeatureList) -> None:
        _write(self.tree.vector(state[0], None), out)

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        if out.limit:
            _write(self.tree.vector(state[0], int(action)), out)


class KeyedObjectSpace(ObjectSpace):
    def key(self, state: State) -> int:
        return self.tree.key(state[0])


def _write(vector: Vector, out: FeatureList) -> None:
    """`FeatureList.extend` into an empty list, without a Python call per feature."""
    size = len(vector.ids)
    if size > len(out.ids):
        raise TaskError(f"a state has {size:,} features, past the limit of {len(out.ids):,}")
    out.ids[:size], out.values[:size], out.used[0] = vector.ids, vector.values, size


class ObjectJudge(Judge):
    """`least_loss` is the oracle or its stand-in. `known` has its answers for the kept nodes."""

    oracle: Any  # type: ignore[misc]
    Y: list[Any]
    least_loss: Callable[[Node, Any], float]
    known: dict[Node, list[float]]

    def loss(self, space: ObjectSpace, state: State, tally: Tally) -> float:
        node, tree = state[0], space.tree
        return final_loss(tree.task, tree.X[node.example], node.state, self.Y[node.example])

    def costs(
        self, space: ObjectSpace, state: State, tally: Tally, actions: Ints, out: Doubles
    ) -> None:
        node = state[0]
        moves = space.tree.moves(node)
        if self.oracle == "none" or len(moves) == 1:
            out[:] = 0
            return
        costs = self.known.get(node) or [self.least_loss(node, move) for move in moves.values()]
        if not np.isfinite(costs).all():
            raise TaskError(
                f"wrong oracle: it gives {costs} for the actions {list(moves.values())} in the state "
                f"{node.state!r}; each must be a finite number"
            )
        if node.kept:
            self.known[node] = costs
        by_number = dict(zip(moves, costs, strict=True))
        out[:] = [by_number[action] for action in actions.tolist()]


class StepwiseObjectJudge(ObjectJudge):
    def step_loss(self, space: ObjectSpace, state: State, action: int) -> float:
        node, tree = state[0], space.tree
        x, y = tree.X[node.example], self.Y[node.example]
        return float(tree.task.step_loss(x, node.state, tree.moves(node)[int(action)], y))


def final_loss(task: "Task", x: Any, state: Any, y: Any) -> float:
    output = task.output(x, state)
    loss = task.loss(y, output)
    if not hasattr(loss, "__float__") or not 0 <= float(loss) < np.inf:
        raise TaskError(
            f"bad loss: loss({y!r:.200}, {output!r:.200}) is {loss!r}, not a number from 0 up"
        )
    return float(loss)
