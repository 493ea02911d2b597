"""Examples made ready for search."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Array, Doubles
from sp2rl.errors import InputError, TaskError
from sp2rl.features.items import is_frame, split_rows
from sp2rl.features.magnitudes import check_moderate
from sp2rl.linear.growth import Growth
from sp2rl.linear.weights import Layout
from sp2rl.search.contract import NO_JUDGE, Judge
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem, new_scratch
from sp2rl.search.task import ArrayTask, Inputs, check_is_task


@dataclass(frozen=True)
class Batch:
    """A prepared task with some examples, encoded. Without gold outputs `Y` is None."""

    task: ArrayTask
    X: list[Any]
    Y: list[Any] | None
    inputs: Inputs
    judge: Judge

    @classmethod
    def for_training(cls, task: ArrayTask, X: Any, Y: Any) -> "Batch":
        """Prepare a copy of `task` on these examples; `task` itself is left as it is."""
        check_is_task(task)
        X, Y = _training_examples(task, X, Y)
        task = task.unfitted_copy()
        inputs = task.prepare(X, Y)
        if not type(task).encode.__module__.startswith("sp2rl."):  # Built-in tasks scale theirs.
            check_moderate(inputs.rows)
        return cls(task, X, Y, inputs, task.judge(X, Y, inputs))

    @classmethod
    def extending(cls, task: ArrayTask, X: Any, Y: Any) -> tuple["Batch", Growth]:
        """Extend a copy of a prepared task to these examples; `task` itself is left as it is."""
        X, Y = _training_examples(task, X, Y)
        task = copy.copy(task)
        inputs, growth = task.extend(X, Y)
        return cls(task, X, Y, inputs, task.judge(X, Y, inputs)), growth

    @classmethod
    def for_practice(cls, task: ArrayTask, X: Any, Y: Any) -> "Batch":
        """`of`, for examples to learn on, which the task may have been prepared with."""
        X, Y = _paired(task.split_inputs(X), Y)
        inputs = task.encode_with_gold(X, Y)
        return cls(task, X, Y, inputs, task.judge(X, Y, inputs))

    @classmethod
    def of(cls, task: ArrayTask, X: Any, Y: Any = None) -> "Batch":
        """Encode examples to predict or to score, with the vocabulary of a prepared task."""
        X = task.split_inputs(X)
        X, Y = (as_list("X", X), None) if Y is None else _paired(X, Y)
        inputs = task.encode(X)
        return cls(task, X, Y, inputs, NO_JUDGE if Y is None else task.judge(X, Y, inputs))

    def __len__(self) -> int:
        return len(self.X)

    @property
    def layout(self) -> Layout:
        return self.inputs.layout

    @property
    def oracle(self) -> str:
        """See `Judge.oracle`. A judge's costs say little about a loss that replaces its own."""
        replaced = self.task.output_loss() is not None
        return "reference" if replaced and self.judge.oracle != "none" else self.judge.oracle

    def problem(self) -> Problem:
        """The argument for compiled loops, with fresh scratch buffers."""
        scratch = new_scratch(self.layout, self.inputs.max_features)
        return Problem(self.inputs.space, self.judge, self.inputs.rows, self.layout, scratch)

    def new_states(self, count: int) -> Array:
        kind = object if self.inputs.space.interpreted else np.int64
        return np.zeros((count, self.inputs.state_size), kind)

    def new_tallies(self, count: int) -> Doubles:
        return np.zeros((count, self.judge.tally_size()))

    def outputs(self, paths: Paths) -> list[Any]:
        return self.task.outputs(self.X, paths)

    def losses(self, paths: Paths) -> Doubles:
        """The task loss of finished paths."""
        if self.Y is None:
            raise InputError("a loss needs the gold outputs")
        losses, function = paths.losses, self.task.output_loss()
        if function is not None:
            golds = map(self.Y.__getitem__, paths.examples.tolist())
            losses = np.fromiter(map(function, golds, self.outputs(paths)), np.float64, len(paths))
        valid = np.isfinite(losses) & (losses >= 0)
        if not valid.all():
            bad = np.argmin(valid)
            raise TaskError(
                f"the loss on example {paths.examples[bad]} is {losses[bad]}, not a number from 0 up"
            )
        return losses

    def scores(self, outputs: list[Any], losses: ArrayLike) -> dict[str, Any]:
        """The task's corpus metrics, the mean `loss` and the number of `examples`, given one of each."""
        metrics = self.task.metrics(self.Y or [], outputs)
        return {**metrics, "loss": float(np.asarray(losses).mean()), "examples": len(self)}


def as_list(name: str, items: Any) -> list[Any]:
    """One item per example, from a list, an array, a sparse matrix or a pandas object.

    The items of a pandas group-by are its groups.
    """
    if hasattr(items, "ngroups"):
        return _groups(name, items)
    if isinstance(items, str | bytes | Mapping) or not hasattr(items, "__iter__"):
        raise InputError(
            f"{name} must be a list with one item per example, not {type(items).__name__}"
        )
    return list(items.to_numpy() if hasattr(items, "to_numpy") else items)


def _groups(name: str, grouped: Any) -> list[Any]:
    """Series as lists, and frames without the columns that they were grouped by."""
    groups = [group for _, group in grouped]
    if sum(map(len, groups)) != len(grouped.obj):
        raise InputError(f"{name} has rows that belong to no group: fill in their missing keys")
    keys = grouped.keys if isinstance(grouped.keys, list) else [grouped.keys]
    names = [getattr(key, "name", key) for key in keys]
    names = [name for name in names if isinstance(name, str | int)]
    return [
        group.tolist() if group.ndim == 1 else group.drop(columns=names, errors="ignore")
        for group in groups
    ]


def _training_examples(task: ArrayTask, X: Any, Y: Any) -> tuple[list[Any], list[Any]]:
    X, Y = _paired(task.split_inputs(X), Y)
    if not X:
        raise InputError("there are no examples to train on")
    task.check_loss()
    return X, Y


def _paired(X: Any, Y: Any) -> tuple[list[Any], list[Any]]:
    X, Y = as_list("X", X), as_list("Y", split_rows(Y) if is_frame(Y) else Y)
    if len(X) != len(Y):
        raise InputError(f"X has {len(X)} examples but Y has {len(Y)}")
    return X, Y
