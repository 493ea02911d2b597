"""Vowel duration: find the onset and the offset of the one vowel in an utterance."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs, lengths_of, offsets
from sp2rl.constraints import Between, Shape
from sp2rl.data import findings
from sp2rl.data.formats import utterances
from sp2rl.data.text import in_blocks
from sp2rl.data.utterances import recrop
from sp2rl.errors import check_integer
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.common.vector import lines_for
from sp2rl.tasks.vowel import display, samples
from sp2rl.tasks.vowel.features import FrameFeatures
from sp2rl.tasks.vowel.judge import TOLERANCES, BoundaryLoss, gold_intervals, penalties
from sp2rl.tasks.vowel.space import search_inputs

_LONGEST = 10**9
_ASCENDING = Between("lengths_[0]", "lengths_[1]")
_FRAMES_AT_ONCE = 20_000


class VowelDuration(NamedLossTask):
    """Vowel duration: find where the one vowel in an utterance begins and ends.

    An input is a matrix with a row for each frame. An output is (onset, offset), in frames.

    Parameters
    ----------
    loss : str or callable, default="tolerance"
        In milliseconds. `tolerance` counts each boundary's error past its tolerance, and `structed`
        counts the whole error once it reaches the tolerance. Or a function of (gold, predicted).
    tolerances : pair of float or None, default=None
        For the onset and the offset, in milliseconds. By default (10, 15), or (5, 10) for `structed`.
    frame_ms : float, default=5.0
        The time from one frame to the next, in milliseconds.
    min_length : int or None, default=None
        The shortest vowel to search, in frames. By default half the shortest one in training.
    max_length : int or None, default=None
        The longest vowel to search, in frames. By default 1.5 times the longest one in training.
    recrop : int or None, default=None
        A seed with which `read` cuts random amounts off both ends of each utterance.

    Attributes
    ----------
    features_ : FrameFeatures
        The names, means and standard deviations of the channels.
    lengths_ : ndarray of shape (2,)
        The shortest and the longest vowel that are searched.
    log_length_ : ndarray of shape (2,)
        The mean and the standard deviation of the logarithm of a training vowel's length.
    """

    losses: ClassVar[tuple[str, ...]] = tuple(TOLERANCES)
    formats: ClassVar[tuple[str, ...]] = ("structed",)
    loss_settings: ClassVar[tuple[str, ...]] = ("tolerances", "frame_ms")

    loss: str | Callable[[Any, Any], float] = "tolerance"
    tolerances: Sequence[float] | None = None
    frame_ms: float = 5.0
    min_length: int | None = None
    max_length: int | None = None
    recrop: int | None = None
    features_: FrameFeatures = field(init=False)
    lengths_: Annotated[Longs, Shape(2), Between(1, _LONGEST), _ASCENDING] = field(init=False)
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
        return search_inputs(self.features_.encode(X), self.lengths_, self.log_length_)

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        space: Any = inputs.space
        gold = gold_intervals(Y, np.diff(space.starts) - 1)
        errors = np.arange(inputs.n_actions)[:, None].repeat(2, axis=1)
        return BoundaryLoss(gold, self._penalties(self._judged_loss, errors).T.copy())

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """The frames."""
        width = len(self.features_.means_)
        signals = self.features_.signals(X, width)
        frames = np.concatenate([np.empty((0, width)), *signals])
        return Items(starts=offsets(lengths_of(signals)), vectors=frames)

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
                for name in TOLERANCES
            },
            "onset_error_ms": float(errors[:, 0].mean() * self.frame_ms),
            "offset_error_ms": float(errors[:, 1].mean() * self.frame_ms),
            "duration_error_ms": float(np.abs(np.diff(shifts)).mean() * self.frame_ms),
        }

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        format_argument(self, format)
        X, Y = utterances.read(source, encoding)
        findings.tell(f"StructED's list of utterances, with {X[0].shape[1]} numbers a frame")
        return (X, Y) if self.recrop is None else recrop(X, Y, self.recrop)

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
        return display.as_text(self._signal(x), actions)

    def draw(self, x: Any, actions: Ints) -> Array:
        return display.as_picture(self._signal(x), actions)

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
        return np.diff(gold_intervals(Y, lengths_of(self.features_.signals(X, None))))

    def _signal(self, x: Any) -> Doubles:
        return self.features_.signals([x], None)[0]

    @property
    def _judged_loss(self) -> str:
        """The loss that the judge computes. Under a user's function, it only guides the oracle."""
        return "tolerance" if callable(self.loss) else self.loss

    def _penalties(self, name: str, errors: Array) -> Doubles:
        """The option `tolerances` applies to the task's own loss only."""
        own = self.tolerances is not None and name == self._judged_loss
        return penalties(name, errors, self.frame_ms, self.tolerances if own else TOLERANCES[name])
