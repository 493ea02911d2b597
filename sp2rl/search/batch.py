"""Examples made ready for a learner or a decoder."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Array, Doubles, Longs
from sp2rl.errors import InputError, TaskError
from sp2rl.features.magnitudes import check_moderate
from sp2rl.search.contract import NO_JUDGE, Judge, Layout
from sp2rl.search.examples import as_list, paired_lists
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.search.joint_task import JointTask
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem, new_scratch
from sp2rl.search.task import BaseTask, SearchTask, check_is_task, no_search_space

MOST_EXACT_STATES = 1 << 10
"""Off a chain, no learner chooses exact search where it expands more states than this at a step."""


@dataclass(frozen=True)
class Batch:
    """A prepared task with some examples. Without gold outputs `Y` is None.

    The static methods give a `SearchBatch` or a `JointBatch`, as the task needs. Only `for_training`
    and `extending` learn a vocabulary; the others encode with the one that the task has.
    """

    task: BaseTask
    X: list[Any]
    Y: list[Any] | None

    @staticmethod
    def for_training(task: BaseTask, X: Any, Y: Any) -> "Batch":
        """Prepare a copy of `task` on these examples; `task` itself is left as it is."""
        X, Y = _training_examples(task, X, Y)
        return _kind(task)._preparing(task.unfitted_copy(), X, Y)

    @staticmethod
    def extending(task: BaseTask, X: Any, Y: Any) -> tuple["Batch", Growth]:
        """Extend a copy of a prepared task to these examples; `task` itself is left as it is."""
        X, Y = _training_examples(task, X, Y)
        return _kind(task)._extending(copy.copy(task), X, Y)

    @staticmethod
    def for_more_training(task: BaseTask, X: Any, Y: Any) -> "Batch":
        """Encode examples to learn from. They may be among those that the task was prepared with."""
        return _kind(task)._encoding(task, *paired_lists(task.split_inputs(X), Y), practice=True)

    @staticmethod
    def of(task: BaseTask, X: Any, Y: Any = None) -> "Batch":
        """Encode examples to predict or to score."""
        X = task.split_inputs(X)
        X, Y = (as_list("X", X), None) if Y is None else paired_lists(X, Y)
        return _kind(task)._encoding(task, X, Y, practice=False)

    def __len__(self) -> int:
        return len(self.X)

    @property
    def layout(self) -> Layout:
        raise NotImplementedError

    @property
    def typical_steps(self) -> Longs:
        """About how many decisions each example takes."""
        raise NotImplementedError

    @property
    def has_gold_features(self) -> bool:
        """Whether φ(x, gold) can be found. In a search space, that takes an oracle to follow."""
        raise NotImplementedError

    def exact_within(self, n_states: int) -> bool:
        """Whether exact decoding is known to be cheap.

        It is on a chain, in a search of one or two steps, and where a step has at most `n_states` states.
        """
        raise NotImplementedError

    def searchable(self) -> "SearchBatch":
        """This batch, for code that takes actions. One without a search space refuses."""
        raise no_search_space(self.task)

    def outputs(self, decoded: Any) -> list[Any]:
        """The outputs in what a decoder found for this batch."""
        raise NotImplementedError

    def losses(self, decoded: Any) -> Doubles:
        """The task loss of each output that a decoder found."""
        if self.Y is None:
            raise InputError("a loss needs the gold outputs")
        function = self.task.output_loss()
        if function is None:
            losses = decoded.losses
        else:
            golds = map(self.Y.__getitem__, decoded.examples.tolist())
            losses = np.fromiter(map(function, golds, self.outputs(decoded)), np.float64)
        valid = np.isfinite(losses) & (losses >= 0)
        if not valid.all():
            bad = np.argmin(valid)
            raise TaskError(
                f"the loss on example {decoded.examples[bad]} is {losses[bad]}, not a number from 0 up"
            )
        return losses

    def evaluate(self, decoded: Any) -> dict[str, Any]:
        """The `evaluation` of what a decoder found for all the examples, in order."""
        return self.evaluation(self.outputs(decoded), self.losses(decoded))

    def evaluation(self, outputs: list[Any], losses: ArrayLike) -> dict[str, Any]:
        """The task's corpus metrics, the mean `loss` and the number of `examples`, given one of each."""
        metrics = self.task.metrics(self.Y or [], outputs)
        return {**metrics, "loss": float(np.asarray(losses).mean()), "examples": len(self)}


@dataclass(frozen=True)
class SearchBatch(Batch):
    """Examples as a search space with its judge. Decoders find `Paths` through it."""

    task: SearchTask
    inputs: Inputs
    judge: Judge

    @classmethod
    def _preparing(cls, task: Any, X: list[Any], Y: list[Any]) -> Batch:
        inputs = task.prepare(X, Y)
        if not type(task).encode.__module__.startswith("sp2rl."):  # Built-in tasks scale theirs.
            check_moderate(inputs.rows)
        return cls(task, X, Y, inputs, task.judge(X, Y, inputs))

    @classmethod
    def _extending(cls, task: Any, X: list[Any], Y: list[Any]) -> tuple[Batch, Growth]:
        inputs, growth = task.extend(X, Y)
        return cls(task, X, Y, inputs, task.judge(X, Y, inputs)), growth

    @classmethod
    def _encoding(cls, task: Any, X: list[Any], Y: list[Any] | None, practice: bool) -> Batch:
        inputs = task.encode_with_gold(X, Y) if practice else task.encode(X)
        return cls(task, X, Y, inputs, NO_JUDGE if Y is None else task.judge(X, Y, inputs))

    @property
    def layout(self) -> Layout:
        return self.inputs.layout

    @property
    def oracle(self) -> str:
        """See `Judge.oracle`. A judge's costs say little about a loss that replaces its own."""
        replaced = self.task.output_loss() is not None
        return "reference" if replaced and self.judge.oracle != "none" else self.judge.oracle

    @property
    def typical_steps(self) -> Longs:
        return self.inputs.typical_steps

    @property
    def has_gold_features(self) -> bool:
        return self.oracle != "none"

    def exact_within(self, n_states: int) -> bool:
        inputs = self.inputs
        if inputs.chain is not None or (
            inputs.max_width is not None and inputs.max_width <= n_states
        ):
            return True
        steps = int(inputs.max_steps.max(initial=0))
        return steps <= 1 or (steps == 2 and inputs.n_actions <= MOST_EXACT_STATES)

    def searchable(self) -> "SearchBatch":
        return self

    @cached_property
    def items(self) -> Items | None:
        """What a network encodes, or None if the task has no items."""
        if not (self.inputs.focus.places or self.inputs.focus.action_places):
            return None
        items = self.task.items(self.X, self.inputs)
        if items is not None and len(items.starts) != len(self) + 1:
            raise TaskError("the task's Items.starts needs an entry for each example, and one more")
        return items

    @cached_property
    def derived(self) -> WeakKeyDictionary[Any, Any]:
        """What a model has computed from these examples and will need again, for as long as it lives."""
        return WeakKeyDictionary()

    def problem(self) -> Problem:
        """The argument for compiled loops, with fresh scratch buffers."""
        scratch = new_scratch(self.layout, self.inputs.max_features)
        return Problem(self.inputs.space, self.judge, self.inputs.rows, self.layout, scratch)

    def new_states(self, count: int) -> Array:
        kind = object if self.inputs.space.interpreted else np.int64
        return np.zeros((count, self.inputs.state_size), kind)

    def new_tallies(self, count: int) -> Doubles:
        return np.zeros((count, self.judge.tally_size()))

    def outputs(self, decoded: Paths) -> list[Any]:
        return self.task.outputs(self.X, decoded)


@dataclass(frozen=True)
class JointOutputs:
    """What a `JointTask`'s decoder found: an output for each of `examples`."""

    examples: Longs
    outputs: list[Any]


@dataclass(frozen=True)
class JointBatch(Batch):
    """Examples of a `JointTask`, as they were given. The weights are those of its joint features."""

    task: JointTask

    @classmethod
    def _preparing(cls, task: Any, X: list[Any], Y: list[Any]) -> Batch:
        task.prepare(X, Y)
        return cls(task, X, Y)

    @classmethod
    def _extending(cls, task: Any, X: list[Any], Y: list[Any]) -> tuple[Batch, Growth]:
        task.extend(X, Y)
        return cls(task, X, Y), Growth()

    @classmethod
    def _encoding(cls, task: Any, X: list[Any], Y: list[Any] | None, practice: bool) -> Batch:
        return cls(task, X, Y)

    @property
    def layout(self) -> Layout:
        return Layout(n_actions=1, n_features=0, n_shared=self.task.size_)

    @property
    def typical_steps(self) -> Longs:
        return np.ones(len(self), np.int64)

    @property
    def has_gold_features(self) -> bool:
        return True

    def exact_within(self, n_states: int) -> bool:
        return True

    def outputs(self, decoded: JointOutputs) -> list[Any]:
        return decoded.outputs


Decoded = Paths | JointOutputs
"""What a decoder finds, and `Batch.outputs` and `Batch.losses` take."""


def _kind(task: BaseTask) -> type[SearchBatch] | type[JointBatch]:
    return SearchBatch if isinstance(task, SearchTask) else JointBatch


def _training_examples(task: BaseTask, X: Any, Y: Any) -> tuple[list[Any], list[Any]]:
    check_is_task(task)
    X, Y = paired_lists(task.split_inputs(X), Y)
    if not X:
        raise InputError("there are no examples to train on")
    task.check_loss()
    return X, Y
