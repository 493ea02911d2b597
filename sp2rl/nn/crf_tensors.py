"""Between tensors and the trellis: checked arrays on the way in, and autograd on the way out."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from sp2rl.arrays import Array, Doubles, Flags, Longs
from sp2rl.decoders.tag_scores import END, START, TagScores, Totals, add_path_scores
from sp2rl.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

REDUCTIONS = ("none", "sum", "mean", "token_mean")
_LONG = 2048
"""Over more places than this, float32 sums of marginals would drift, so float64 is used."""


def outside_graphs(function: Function) -> Function:
    """Keep `torch.compile` from tracing a function. Its own decorator takes a second to import."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if torch.jit.is_tracing():
            raise InputError(
                "a trace would record this result as a constant: trace only the network"
            )
        run = torch.compiler.disable(function) if torch.compiler.is_compiling() else function
        return run(*args, **kwargs)

    return cast(Function, call)


def as_array(name: str, tensor: Tensor) -> Array:
    """A tensor's values on the CPU, not always copied. Half precision becomes float32."""
    if not isinstance(tensor, Tensor):
        raise InputError(f"{name} must be a tensor, not a {type(tensor).__name__}")
    if tensor.is_floating_point() and tensor.dtype.itemsize < 4:
        tensor = tensor.detach().float()
    return tensor.numpy(force=True)


class ChainInput:
    """One call's emissions and mask with a layer's parameters, checked, as `scores`.

    Its arrays have the sequences first, whichever layout the tensors have.
    """

    def __init__(self, layer: Any, emissions: Tensor, mask: Tensor | None) -> None:
        self.batch_first = layer.batch_first
        self.tensors = emissions, layer.start_transitions, layer.transitions, layer.end_transitions
        values, n_tags = as_array("emissions", emissions), layer.num_tags
        if values.ndim != 3 or values.shape[2] != n_tags:
            layout = "batch, length" if self.batch_first else "length, batch"
            raise InputError(f"emissions must have shape ({layout}, {n_tags}), not {values.shape}")
        self.shape: tuple[int, ...] = values.shape
        values = self._turned(values)
        start, between, end = (as_array("a parameter", tensor) for tensor in self.tensors[1:])
        self.dtype = np.float64 if np.float64 in (values.dtype, between.dtype) else np.float32
        working = np.float64 if values.shape[1] > _LONG else self.dtype
        table = np.empty((n_tags + 2, n_tags), working)
        table[START], table[1:END], table[END] = start, between, end
        if layer._forbidden is not None:
            np.putmask(table, layer._forbidden, -np.inf)
        if not table.max() < np.inf:
            raise InputError("the CRF's transition scores hold NaN or +inf: has training diverged?")
        self.scores = TagScores(np.ascontiguousarray(values, working), table, self._steps(mask))
        if not self.scores.emissions.max(initial=0) < np.inf:
            wrong = ~(self.scores.emissions < np.inf).all(axis=2)
            self.refuse(wrong, "emissions hold NaN or +inf at {}: has training diverged?")

    def _turned(self, values: Array) -> Array:
        return values if self.batch_first else values.swapaxes(0, 1)

    def _steps(self, mask: Tensor | None) -> Flags:
        if mask is None:
            steps = np.ascontiguousarray(self._turned(np.ones(self.shape[:2], bool)))
        else:
            values = self.read("mask", mask, self.shape[:2])
            steps = np.ascontiguousarray(values, bool)
            if values.dtype != bool and (values != steps).any():
                raise InputError("mask must hold only 0 and 1, or be boolean")
        if not (steps.shape[1] and steps[:, 0].all()):
            for sequence in np.flatnonzero(~steps.any(axis=1)):
                raise InputError(f"sequence {sequence} has no step: it is empty, or wholly masked")
        return steps

    def read(self, name: str, tensor: Tensor, shape: tuple[int, ...]) -> Array:
        values = as_array(name, tensor)
        if values.shape != shape:
            raise InputError(
                f"{name} must have shape {shape} to match the emissions, not {values.shape}"
            )
        return self._turned(values)

    def read_tags(self, tags: Tensor) -> Longs:
        values = self.read("tags", tags, self.shape[:2])
        if values.dtype.kind not in "iu":
            raise InputError(f"tags must be whole numbers, not {tags.dtype}")
        return np.ascontiguousarray(values, np.int64)

    def refuse(self, wrong: ArrayLike, message: str) -> None:
        """Raise for the first step that is `wrong`, if there is one, naming it in the message."""
        for sequence, place in np.argwhere(np.logical_and(wrong, self.scores.mask)):
            raise InputError(message.format(f"position {place} of sequence {sequence}"))

    def check_range(self, tags: Longs, known: Flags | bool = True) -> None:
        wrong = ((tags < 0) | (tags >= self.shape[2])) & known & self.scores.mask
        if wrong.any():
            self.refuse(
                wrong,
                f"tag {tags[wrong][0]} at {{}} is not from 0 to {self.shape[2] - 1}: "
                "to skip that step, turn it off in the mask",
            )

    def add_gold(self, tags: Longs, sign: float, totals: Totals) -> None:
        """Add the scores of the given tags to finite totals, or say why they are not a path."""
        add_path_scores(self.scores, tags, sign, totals)
        if np.isfinite(totals.values).all():
            return
        self.check_range(tags)
        sequence = np.flatnonzero(~np.isfinite(totals.values))[0]
        fault = self._first_fault(sequence, tags[sequence])
        raise InputError(f"the tags of sequence {sequence} are forbidden: {fault}")

    def _first_fault(self, sequence: int, tags: Longs) -> str:
        emissions, transitions, row = (
            self.scores.emissions[sequence],
            self.scores.transitions,
            START,
        )
        for place in np.flatnonzero(self.scores.mask[sequence]):
            tag = tags[place]
            if emissions[place, tag] == -np.inf:
                return f"tag {tag} at position {place} has an emission of -inf"
            if transitions[row, tag] == -np.inf:
                action = "come first" if row == START else f"follow tag {row - 1}"
                return f"tag {tag} at position {place} may not {action}"
            row = 1 + tag
        if transitions[END, row - 1] == -np.inf:
            return f"tag {row - 1} may not come last"
        return "their score overflows"

    def as_tensor(self, values: Array) -> Tensor:
        """Values for each place, laid out like the emissions, and on their device."""
        values = np.ascontiguousarray(self._turned(values), self.dtype)
        return torch.from_numpy(values).to(self.tensors[0].device)

    def reduce(self, totals: Totals, reduction: str) -> Tensor:
        """The totals as a tensor that autograd can differentiate."""
        count = 1.0
        if reduction == "mean":
            count = len(totals.values) or np.nan
        elif reduction == "token_mean":
            count = int(np.count_nonzero(self.scores.mask)) or np.nan
        values = totals.values if reduction == "none" else totals.values.sum() / count
        call = _Call(np.asarray(values, self.dtype), totals, count, self.batch_first)
        return _KnownGradient.apply(call, *self.tensors)


def check_paths_exist(log_scores: Doubles, which: str = "path") -> None:
    if not np.isfinite(log_scores).all():
        sequence = np.flatnonzero(~np.isfinite(log_scores))[0]
        raise InputError(f"every {which} of sequence {sequence} is forbidden, or scores -inf")


class _Call(NamedTuple):
    result: Array
    totals: Totals
    divisor: float
    batch_first: bool


class _KnownGradient(torch.autograd.Function):
    """Ties a result to the emissions and parameters, with the gradient that came with it."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: Tensor) -> Tensor:
        # Saved as tensors, the gradients are freed by the backward pass.
        ctx.save_for_backward(
            *map(torch.from_numpy, (call.totals.emissions, call.totals.transitions))
        )
        ctx.divisor, ctx.batch_first = call.divisor, call.batch_first
        ctx.devices = [tensor.device for tensor in tensors]
        return torch.from_numpy(call.result).to(ctx.devices[0])

    @staticmethod
    @outside_graphs
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise InputError("the CRF has no second derivatives, so create_graph must be false")
        emissions, tables = (tensor.numpy() for tensor in ctx.saved_tensors)
        weights = upstream.numpy(force=True).reshape(-1, 1, 1) / ctx.divisor
        emissions, tables = emissions * weights, tables * weights
        table = tables[0] if len(tables) == 1 else tables.sum(axis=0)
        emissions = emissions if ctx.batch_first else emissions.swapaxes(0, 1)
        parts = emissions, table[START], table[1:END], table[END]
        return None, *(
            # A device may lack float64, so the precision goes down before the copy.
            torch.from_numpy(part.astype(weights.dtype, copy=False)).to(device)
            for part, device in zip(parts, ctx.devices, strict=True)
        )
