"""Vowel duration: find the onset and the offset of the one vowel in an utterance."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints, Longs, lengths_of
from sp2rl.constraints import Between, Shape
from sp2rl.data import findings
from sp2rl.data.formats import utterances
from sp2rl.data.text import in_blocks
from sp2rl.errors import InputError, check_integer, check_number
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.common.pictures import enlarged, shaded
from sp2rl.tasks.common.vector import lines_for
from sp2rl.tasks.vowel import samples
from sp2rl.tasks.vowel.features import FrameFeatures
from sp2rl.tasks.vowel.judge import BoundaryLoss

EXAMPLE, ONSET, OFFSET = range(3)
_TOLERANCES = {"tolerance": (10, 15), "structed": (5, 10)}
_LONGEST = 10**9
_FRAMES_AT_ONCE = 20_000
_BARS = np.array(list("▁▂▃▄▅▆▇█"))


class Intervals(Space):
    """Choose the onset, then the offset. An action is a boundary: a row of `edges` and `sums`.

    `priors[length]` are the features of a length.
    """

    starts: Longs
    edges: Floats
    sums: Floats
    priors: Floats
    shortest: int

    def start(self, example: int, state: State) -> None:
        state[EXAMPLE], state[ONSET], state[OFFSET] = example, -1, -1

    def done(self, state: State) -> bool:
        return state[OFFSET] >= 0

    def actions(self, state: State, out: ActionList) -> None:
        first, last = 0, max(self.n_frames(state) - self.shortest, 0)
        if state[ONSET] >= 0:
            first, last = (
                self.first_offset(state, state[ONSET]),
                self.last_offset(state, state[ONSET]),
            )
        for boundary in range(first, last + 1):
            out.add(boundary)

    def step(self, state: State, action: int) -> None:
        place = ONSET if state[ONSET] < 0 else OFFSET
        state[place] = action

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        """Those of the boundary; for an offset, also the means inside the vowel, and its length's."""
        begin, width = self.starts[state[EXAMPLE]], self.edges.shape[1]
        first_id = 0 if state[ONSET] < 0 else width
        for column in range(width):
            out.add(first_id + column, self.edges[begin + action, column])
        if state[ONSET] >= 0:
            length, n_channels = action - state[ONSET], self.sums.shape[1]
            share = np.float32(1 / length)
            for column in range(n_channels):
                total = self.sums[begin + action, column] - self.sums[begin + state[ONSET], column]
                out.add(2 * width + column, total * share)
            for column in range(self.priors.shape[1]):
                out.add(2 * width + n_channels + column, self.priors[length, column])

    def key(self, state: State) -> int:
        return state[ONSET] if state[OFFSET] < 0 else 0

    def first_offset(self, state: State, onset: int) -> int:
        return min(onset + self.shortest, self.n_frames(state))

    def last_offset(self, state: State, onset: int) -> int:
        return min(onset + len(self.priors) - 1, self.n_frames(state))

    def n_frames(self, state: State) -> int:
        return self.starts[state[EXAMPLE] + 1] - self.starts[state[EXAMPLE]] - 1

    def example(self, state: State) -> int:
        return state[EXAMPLE]

    def onset(self, state: State) -> int:
        return state[ONSET]

    def offset(self, state: State) -> int:
        return state[OFFSET]


class VowelDuration(NamedLossTask):
    """An input is a matrix with a row per frame. An output is (onset, offset), in frames.

    loss: in milliseconds. `tolerance` counts each boundary's error past its tolerance; `structed`
        counts the whole error once it reaches it. Or a function of (gold, predicted).
    tolerances: for the onset and the offset, in ms; by default (10, 15), or (5, 10) for `structed`.
    frame_ms: the time from one frame to the next.
    min_length, max_length: in frames; by default half the shortest training vowel, 1.5 × the longest.
    recrop: a seed with which `read` cuts random amounts off both ends of each utterance.
    """

    losses: ClassVar[tuple[str, ...]] = tuple(_TOLERANCES)
    formats: ClassVar[tuple[str, ...]] = ("structed",)
    loss_settings: ClassVar[tuple[str, ...]] = ("tolerances", "frame_ms")

    loss: str | Callable[[Any, Any], float] = "tolerance"
    tolerances: Sequence[float] | None = None
    frame_ms: float = 5.0
    min_length: int | None = None
    max_length: int | None = None
    recrop: int | None = None
    features_: FrameFeatures = field(init=False)
    lengths_: Annotated[
        Longs, Shape(2), Between("lengths_[0]", "lengths_[1]"), Between(1, _LONGEST)
    ] = field(init=False)
    log_length_: Annotated[Doubles, Shape(2)] = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        self.features_ = FrameFeatures()
        self.features_.prepare(X)
        lengths = self._gold_lengths(X, Y)
        self.lengths_ = self._length_range(lengths)
        self.log_length_ = np.array([np.log(lengths).mean(), max(np.log(lengths).std(), 0.1)])
        return self.encode(X)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """The lengths that are searched widen only for a vowel that they would leave out."""
        lengths, (shortest, longest) = self._gold_lengths(X, Y), self.lengths_
        wanted = self._length_range(lengths)
        self.lengths_ = np.where(
            [lengths.min() < shortest, lengths.max() > longest], wanted, self.lengths_
        )
        return self.encode(X), Growth()

    def encode(self, X: list[Any]) -> Inputs:
        starts, edges, sums = self.features_.encode(X)
        n_actions, (shortest, longest) = int(np.diff(starts).max(initial=1)), self.lengths_.tolist()
        unusual = (
            np.log(np.arange(min(longest, n_actions) + 1).clip(1)) - self.log_length_[0]
        ) / self.log_length_[1]
        priors = np.stack([unusual, np.abs(unusual)], axis=1).astype(np.float32)
        most = edges.shape[1] + sums.shape[1] + priors.shape[1]
        return Inputs(
            space=Intervals(starts, edges, sums, priors, shortest),
            max_steps=np.full(len(X), 2),
            state_size=3,
            n_actions=n_actions,
            n_shared=edges.shape[1] + most,
            max_features=most,
            max_width=n_actions,
        )

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        space: Any = inputs.space
        gold = _intervals(Y, np.diff(space.starts) - 1)
        name = "tolerance" if callable(self.loss) else self.loss
        errors = np.arange(inputs.n_actions)[:, None].repeat(2, axis=1)
        return BoundaryLoss(gold, self._penalties(name, errors).T.copy())

    def output(self, x: Any, actions: Ints) -> tuple[int, int]:
        return int(actions[0]), int(actions[1])

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        """Means per utterance, in milliseconds."""
        check_paired(Y, predictions)
        shifts = np.array(predictions) - np.array(Y)
        errors = np.abs(shifts)
        return {
            **{
                f"{name}_loss_ms": float(self._penalties(name, errors).sum(axis=1).mean())
                for name in _TOLERANCES
            },
            "onset_error_ms": float(errors[:, 0].mean() * self.frame_ms),
            "offset_error_ms": float(errors[:, 1].mean() * self.frame_ms),
            "duration_error_ms": float(np.abs(np.diff(shifts)).mean() * self.frame_ms),
        }

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        format_argument(self, format)
        X, Y = utterances.read(source, encoding)
        findings.tell(f"StructED's list of utterances, with {X[0].shape[1]} numbers a frame")
        return (X, Y) if self.recrop is None else utterances.recrop(X, Y, self.recrop)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        format_argument(self, format)
        sized = ((len(frames), frames) for frames in utterances.inputs(source, encoding))
        return lines_for(
            source, in_blocks(sized, _FRAMES_AT_ONCE), predict, lambda y: f"{y[0]} {y[1]}"
        )

    def sample_data(self, split: str = "train") -> Examples:
        return samples.utterances(split)

    def describe(self, x: Any, actions: Ints) -> str:
        """The first channel as bars, with a bracket at each boundary so far."""
        bars = _BARS[(255 - shaded(self._signal(x)[:, :1]))[:, 0, 0] // 32].tolist()
        for boundary, bracket in reversed(list(zip(actions, "[]", strict=False))):
            bars.insert(boundary, bracket)
        onset, offset = [*map(str, actions), "?", "?"][:2]
        return f"{''.join(bars)}\nonset {onset}, offset {offset}"

    def draw(self, x: Any, actions: Ints) -> Array:
        """A strip for each channel, with a green line at the onset and a red one at the offset."""
        strips = [shaded(channel[None]) for channel in self._signal(x).T]
        image = enlarged(np.concatenate(strips), -(-128 // len(strips)), 4)
        for boundary, colour in zip(actions, ((0, 170, 0), (220, 0, 0)), strict=False):
            image[:, max(4 * boundary - 1, 0) : 4 * boundary + 1] = colour
        return image

    def _length_range(self, lengths: Array) -> Longs:
        """The shortest and the longest vowel to search, given those of the training data."""
        shortest = max(lengths.min() // 2, 1) if self.min_length is None else self.min_length
        check_integer("min_length", shortest, 1, _LONGEST)
        longest = (
            max(math.ceil(1.5 * lengths.max()), shortest)
            if self.max_length is None
            else self.max_length
        )
        if self.min_length is None:
            check_integer("max_length", longest, 1)
            shortest = min(shortest, longest)
        check_integer("max_length", longest, shortest, _LONGEST)
        return np.array([shortest, longest], np.int64)

    def _gold_lengths(self, X: list[Any], Y: list[Any]) -> Array:
        return np.diff(_intervals(Y, lengths_of(self.features_.signals(X, None))))

    def _signal(self, x: Any) -> Doubles:
        return self.features_.signals([x], None)[0]

    def _penalties(self, name: str, errors: Array) -> Doubles:
        """The loss of errors in frames, with a column for each boundary."""
        check_number("frame_ms", self.frame_ms, 1e-9, 1e9)
        own = self.tolerances is not None and name == (
            "tolerance" if callable(self.loss) else self.loss
        )
        tolerances: Any = self.tolerances if own else _TOLERANCES[name]
        if np.shape(tolerances) != (2,):
            raise InputError(
                f"tolerances must be two numbers, such as [10, 15], not {tolerances!r}"
            )
        for tolerance in tolerances:
            check_number("a tolerance", tolerance, 0)
        times = errors * float(self.frame_ms)
        return (
            np.maximum(times - tolerances, 0)
            if name == "tolerance"
            else times * (times >= tolerances)
        )


def _intervals(Y: list[Any], n_frames: Array) -> Longs:
    try:
        gold = np.array(Y, np.float64).reshape(len(Y), 2)
    except (TypeError, ValueError):
        raise InputError("each gold output must be two numbers: (onset, offset)") from None
    onsets, ends = gold.T
    valid = (
        (onsets >= 0) & (onsets < ends) & (ends <= n_frames) & (gold == gold.round()).all(axis=1)
    )
    if not valid.all():
        index = np.argmin(valid)
        raise InputError(
            f"example {index}: expected whole frames with 0 ≤ onset < offset ≤ {n_frames[index]}, "
            f"not {Y[index]}"
        )
    return gold.astype(np.int64)
