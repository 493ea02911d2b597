"""The `Space` and the `Judge` of a task in plain Python.

The loops hold a state in an array. Here that array has one item, a `Node` of the `Tree`.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import count
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Doubles, Ints
from sp2rl.errors import TaskError
from sp2rl.features.rows import Vector
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State, Tally
from sp2rl.search.python.focus import FocusReader
from sp2rl.search.python.methods import TaskMethods, final_loss
from sp2rl.search.python.named import BIAS
from sp2rl.search.python.survey import Survey
from sp2rl.search.python.walking import InputWalker, action_list, stepper

KEPT_ENTRIES = 400_000
"""How many nodes and feature vectors training remembers. Each takes some hundreds of bytes."""


class Node:
    """A user's state, with its numbered actions, children and feature vectors once they are known."""

    __slots__ = ("children", "depth", "done", "example", "kept", "key", "moves", "state", "vectors")

    def __init__(self, example: int, depth: int, state: Any, done: bool) -> None:
        self.example, self.depth, self.state, self.done = example, depth, state, done
        self.kept = False
        self.key: int | None = None
        self.moves: dict[int, Any] = {}
        self.children: dict[int, Node] = {}
        self.vectors: dict[int | None, Vector] = {}


class Tree:
    """The states of some inputs, as nodes that are made when a loop first asks for them.

    Training walks the same paths again and again, so up to `room` nodes and vectors are kept.
    """

    def __init__(self, task: TaskMethods, survey: Survey, X: list[Any], room: int = 0) -> None:
        self.task, self.X, self._survey, self._room = task, X, survey, room
        self._step, self._read = stepper(task, survey.mutates), survey.features.reader.read
        self._numbered = _by_place if survey.actions is None else survey.actions.numbered
        self.focus = FocusReader(task, survey.focus, X) if survey.focus else None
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

    def follow(self, example: int, numbers: Sequence[int]) -> tuple[Any, list[Any]]:
        """The user's state after the actions with these numbers, and those actions."""

        def choose(state: Any, actions: list[Any], n_steps: int) -> Any:
            return self._numbered(actions)[numbers[n_steps]]

        walker = InputWalker(self.task, self.X[example], self._step, len(numbers))
        return walker.walk(
            self.task.start(walker.x), choose, lambda n_steps: n_steps == len(numbers)
        )

    def moves(self, node: Node) -> dict[int, Any]:
        """The user's legal actions by number."""
        if not node.moves:
            actions = self.task.actions(self.X[node.example], node.state)
            node.moves = self._numbered(actions if type(actions) is list else action_list(actions))
        return node.moves

    def vector(self, node: Node, action: int | None) -> Vector:
        """The features of a state, or with an `action` those of the state and the action together."""
        if action in node.vectors:
            return node.vectors[action]
        task, x = self.task, self.X[node.example]
        if action is None:
            names = self._survey.features
            features = [BIAS, *self._read(task.features(x, node.state))] if len(names) else []
        else:
            names, move = self._survey.shared, self.moves(node)[action]
            features = self._read(task.action_features(x, node.state, move))
        vector = names.vector(features)
        if self._room > 0 or not node.kept:
            self._room -= node.kept
            node.vectors[action] = vector
        return vector

    def key(self, node: Node) -> int:
        """A number for the state's key, which the user may give as any hashable object."""
        if node.key is None:
            node.key = self._keys[self.task.key(self.X[node.example], node.state)]
        return node.key

    def _new_node(self, example: int, depth: int, state: Any) -> Node:
        return Node(example, depth, state, bool(self.task.done(self.X[example], state)))

    def _keep(self, node: Node, table: dict[int, Node], place: int) -> None:
        if self._room > 0:
            self._room -= 1
            table[place], node.kept = node, True


def _by_place(actions: list[Any]) -> dict[int, Any]:
    return dict(enumerate(actions))


class ObjectSpace(Space):
    """The search space over the nodes of a tree."""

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

    def focus(self, state: State, out: Ints) -> None:
        node, reader = state[0], self.tree.focus
        if reader and not node.done:
            reader.write_focus(node.example, node.state, out)

    def symbols(self, state: State, out: Ints) -> None:
        node, reader = state[0], self.tree.focus
        if reader and not node.done:
            reader.write_symbols(node.example, node.state, out)

    def action_focus(self, state: State, action: int, out: Ints) -> None:
        node, reader = state[0], self.tree.focus
        if reader:
            reader.write_action_focus(node.example, node.state, self.tree.moves(node)[action], out)

    def action_symbol(self, state: State, action: int) -> int:
        node, reader = state[0], self.tree.focus
        if not (reader and reader.survey.action_symbols):
            return action
        return reader.action_symbol(node.example, node.state, self.tree.moves(node)[action])


class KeyedObjectSpace(ObjectSpace):
    """The search space of a task that has a `key`."""

    def key(self, state: State) -> int:
        return self.tree.key(state[0])


def _write(vector: Vector, out: FeatureList) -> None:
    """Copy a vector into an empty list. `FeatureList.extend` would make a Python call per feature."""
    size = len(vector.ids)
    if size > len(out.ids):
        raise TaskError(f"a state has {size:,} features, past the limit of {len(out.ids):,}")
    out.ids[:size], out.values[:size], out.used[0] = vector.ids, vector.values, size


class ObjectJudge(Judge):
    """The loss and the costs of a task in plain Python.

    `least_loss(node, action)` is the least loss that can be reached after an action, or an estimate
    of it. `known` remembers its answers for the nodes that the tree keeps.
    """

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
    """The judge of a task that has a `step_loss`."""

    def step_loss(self, space: ObjectSpace, state: State, action: int) -> float:
        node, tree = state[0], space.tree
        x, y = tree.X[node.example], self.Y[node.example]
        return float(tree.task.step_loss(x, node.state, tree.moves(node)[int(action)], y))
