"""A network's memory of its own actions."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from sp2rl.arrays import Floats, Longs, offsets, owners, ranges
from sp2rl.errors import InputError
from sp2rl.nn.head import indices
from sp2rl.scorers.decisions import Origins

MAX_REMEMBERED_STEPS = 10_000
_STATES_KEPT = 1 << 16

StepInputs = Callable[[Origins], Tensor]
"""Gives the cell's input for the action that follows each of some origins on its path."""


class ActionMemory(nn.Module):
    """A recurrent cell that reads each step: what its state and action add up to, and the action's symbol.

    A *recollection* is the cell's state as one vector. Its first part is read into the head's sum.
    """

    def __init__(self, cell: str | nn.Module, width: int, n_outputs: int) -> None:
        super().__init__()
        if isinstance(cell, str):
            cell = {"gru": nn.GRUCell, "lstm": nn.LSTMCell}[cell](width, width)
        self.cell = cell
        try:
            with torch.no_grad():
                first = cell.eval()(torch.zeros(2, cell.input_size), None)
            self._is_tuple = isinstance(first, tuple)
            self._parts = [part.shape[1] for part in (first if self._is_tuple else [first])]
        except (AttributeError, RuntimeError, TypeError, IndexError) as error:
            raise InputError(
                "network.memory must work as torch.nn.GRUCell does: it has an input_size, and "
                f"cell(inputs, state) returns the next state, from None at first ({error})"
            ) from None
        self.steps = nn.Linear(width, cell.input_size)
        self.actions = nn.Embedding(n_outputs, cell.input_size)
        self.read = nn.Linear(self._parts[0], width, bias=False)
        self.size = sum(self._parts)

    def inputs(self, sums: Tensor, outputs: Tensor) -> Tensor:
        return self.steps(sums.relu()) + self.actions(outputs)

    def forward(self, inputs: Tensor, recollections: Tensor) -> Tensor:
        if not self._is_tuple:
            return self.cell(inputs, recollections)
        return torch.cat(self.cell(inputs, recollections.split(self._parts, dim=1)), dim=1)

    def sums(self, recollections: Tensor) -> Tensor:
        return self.read(recollections[:, : self._parts[0]])


class Recollections:
    """Finds what a memory holds in given states.

    A search asks about the successors of the states that it asked about before, so the latest answers
    are kept, and the cell then takes one step for each state.
    """

    def __init__(self) -> None:
        self._newer: dict[tuple[int, bytes], Floats] = {}
        self._older = self._newer.copy()

    def of(self, origins: Origins, memory: ActionMemory, inputs_at: StepInputs) -> Tensor:
        """(states, size). Where gradients are wanted, each path is read from its start."""
        paths, which = _longest_paths(origins)
        begins, first = (
            np.zeros_like(paths.steps),
            np.zeros((len(paths.steps), memory.size), np.float32),
        )
        if searching := not torch.is_grad_enabled():
            begins[:] = paths.steps
            np.minimum.at(begins, which, origins.steps)
            self._look_up(paths, begins, first)
        trail, depth_starts, ranks = _read(memory, inputs_at, paths, begins, first)
        places = depth_starts[origins.steps - begins[which]] + ranks[which]
        found = trail.index_select(0, indices(places, trail))
        if searching:
            self._keep(origins, found.cpu().numpy())
        return found

    def _look_up(self, paths: Origins, begins: Longs, first: Floats) -> None:
        """Lower each of `begins` to a step whose recollection is kept, and write that to `first`."""
        for index, example in enumerate(paths.examples.tolist()):
            taken, step = paths.taken(index), int(begins[index])
            while step:
                key = example, taken[:step].tobytes()
                if (known := self._newer.get(key, self._older.get(key))) is not None:
                    first[index] = known
                    break
                step -= 1
            begins[index] = step

    def _keep(self, origins: Origins, recollections: Floats) -> None:
        if len(self._newer) > _STATES_KEPT:
            self._older, self._newer = self._newer, {}
        for index, example in enumerate(origins.examples.tolist()):
            self._newer[example, origins.taken(index).tobytes()] = recollections[index]


def _longest_paths(origins: Origins) -> tuple[Origins, Longs]:
    """One origin for each path that the states lie on, its furthest, and each state's path."""
    keys = origins.firsts * (origins.examples.max(initial=0) + 1) + origins.examples
    _, members, which = np.unique(keys, return_index=True, return_inverse=True)
    paths = origins.take(members)
    np.maximum.at(paths.steps, which, origins.steps)
    return paths, which


def _read(
    memory: ActionMemory, inputs_at: StepInputs, paths: Origins, begins: Longs, first: Floats
) -> tuple[Tensor, Longs, Longs]:
    """Run the cell along each path from its step `begins`, where it holds `first`.

    Returns all the recollections, where those after each number of further steps begin, and each path's
    rank among them.
    """
    left, weight = paths.steps - begins, memory.read.weight
    order = np.argsort(-left, kind="stable")  # The paths that go on are then always the first.
    counts = np.bincount(left)[::-1].cumsum()[::-1]
    trail = [torch.as_tensor(first[order], dtype=weight.dtype, device=weight.device)]
    if left.any():
        steps = paths.take(owners(offsets(left)))._replace(steps=ranges(begins, left))
        depths, ranks = owners(offsets(counts[1:])), ranges(np.zeros_like(counts[1:]), counts[1:])
        by_depth = indices(offsets(left)[order[ranks]] + depths, weight)
        for inputs in inputs_at(steps).index_select(0, by_depth).split(counts[1:].tolist()):
            trail.append(memory(inputs, trail[-1][: len(inputs)]))
    return torch.cat(trail), offsets(counts), np.argsort(order)
