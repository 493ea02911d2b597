"""What learners share that train a linear model for one decoder, and then predict with it."""

import copy
from dataclasses import field
from typing import Any, ClassVar, Self

import numpy as np

from sp2rl import decoders
from sp2rl.decoders.searcher import DEFAULT_BEAM, Beam, check_beam
from sp2rl.errors import InputError, check_flag, check_integer
from sp2rl.learners.base import Learner, development_batch
from sp2rl.learners.splits import Split
from sp2rl.policies import LinearPolicy, Policy, RandomPolicy
from sp2rl.scorers.linear.weights import Weights, blend, grown_weights
from sp2rl.search.batch import MOST_EXACT_STATES, Batch, Decoded
from sp2rl.search.contract import Layout
from sp2rl.search.growth import Growth
from sp2rl.search.task import BaseTask, check_is_task

_CHEAP_STATES = 128
"""By default, search is exact where it expands at most this many states at each step."""


class DecodingLearner(Learner):
    """The base of learners that train a linear model for one decoder, and then predict with it.

    Parameters
    ----------
    beam : int or {"exact", "exhaustive"}, optional
        The decoder. By default it is exact where that is cheap, and else a beam of 8.
    holdout : float, default=0
        A share of the examples (at most 500) to stop early on, if `fit` has no `dev`.
    patience : int, default=3
        With held-out data, training stops after this many passes without a better loss on it, and
        keeps the weights that were best there.
    warm_start : bool, default=False
        Whether `fit` goes on from the last fit. It then learns any new features and labels.

    Attributes
    ----------
    beam_ : int or str
        The decoder that was chosen.
    """

    sharpness: ClassVar[float] = 0.0

    beam: Beam | None = None
    holdout: float = 0.0
    patience: int = 3
    warm_start: bool = False
    beam_: Beam = field(init=False)
    _start: Weights | None = field(init=False, default=None)

    def fit_batch(self, batch: Batch, dev: Batch | None = None) -> Self:
        """`fit` on a batch's examples.

        They are encoded anew if training goes on from a model, or uses the task's `exact_variant`.
        """
        if self._origin() is None and self._task_to_train(batch.task) is batch.task:
            return super().fit_batch(batch, dev)
        return self._fit(batch.X, batch.Y, dev and (dev.X, dev.Y))

    def decode(self, batch: Batch, beam: Beam | None = None) -> Decoded:
        if batch.task is not self.task_:  # It may have been encoded for another variant.
            batch = Batch.of(self.task_, batch.X, batch.Y)
        beam = self._own_beam(batch) if beam is None else beam
        return decoders.decode(batch, self._scorer(batch), beam, n_jobs=self.n_jobs)

    def _wide_beam(self, batch: Batch, beam: Beam | None) -> Beam:
        return super()._wide_beam(batch, self._own_beam(batch) if beam is None else beam)

    def _own_beam(self, batch: Batch) -> Beam:
        """The decoder of training, unless it was exact by default and these inputs are too large for that.

        A wide beam then takes its place, which is still exact on the small ones among them.
        """
        guessed = self.beam is None and self.beam_ == "exact"
        too_large = guessed and not batch.exact_within(MOST_EXACT_STATES)
        return MOST_EXACT_STATES if too_large else self.beam_

    def _origin(self) -> Learner | None:
        """The fitted model to go on from."""
        check_flag("warm_start", self.warm_start)
        return self if self.warm_start and self.__sklearn_is_fitted__() else None

    def _task_to_train(self, task: BaseTask) -> BaseTask:
        """For exact decoding, a task may drop features: a tagger keeps only those that fit a chain."""
        check_is_task(task)
        return task.exact_variant() if self.beam in (None, "exact") else task

    def _fit(self, X: Any, Y: Any, dev: Any) -> Self:
        origin, learner = self._origin(), copy.copy(self)
        if origin is None:
            batch = Batch.for_training(self._task_to_train(self.task), X, Y)
        else:
            batch, growth = Batch.extending(self._continued_task(origin.task_), X, Y)
            learner._start = _starting_weights(origin.policy_, growth, batch.layout)
        Learner.fit_batch(learner, batch, development_batch(batch.task, dev))
        vars(self).update(learner.fitted_attributes())
        return self

    def _continued_task(self, fitted: BaseTask) -> BaseTask:
        """`fitted`, with its features and labels, under the loss of this learner's task."""
        if type(fitted) is not type(self.task):
            raise InputError(
                f"the model to go on from is one of {type(fitted).__name__}, "
                f"not {type(self.task).__name__}"
            )
        ours, theirs = self.task.get_params(deep=False), fitted.get_params(deep=False)
        changes = {name: ours[name] for name in ("loss", *fitted.loss_settings) if name in ours}
        for name, value in self.task.changed_parameters().items():
            if name in fitted.adjustable:
                changes[name] = value
            elif name not in changes and repr(value) != repr(theirs[name]):
                raise InputError(
                    f"the model to go on from has {name}={theirs[name]!r}, "
                    f"so {name}={value!r} cannot apply"
                )
        return copy.copy(fitted).set_params(**changes)

    def _choose_beam(self, batch: Batch) -> Beam:
        if self.beam is None:
            return "exact" if batch.exact_within(_CHEAP_STATES) else DEFAULT_BEAM
        check_beam(self.beam)
        return self.beam if isinstance(self.beam, str) else int(self.beam)


class EarlyStopping:
    """Keeps the weights that are best on held-out examples, and says when to stop."""

    def __init__(self, learner: DecodingLearner, held: Split[Batch]) -> None:
        check_integer("patience", learner.patience, 1)
        self._learner, self._held = learner, held
        self._least, self._stalls = np.inf, 0
        self.best: Weights | None = None

    def measure(self, weights: Weights) -> float:
        held, learner = self._held, self._learner
        paths = decoders.decode(
            held.batch, weights, learner.beam_, held.examples, n_jobs=learner.n_jobs
        )
        loss = held.mean_loss(paths)
        self._stalls += 1
        if loss <= self._least:
            self.best = weights
        if loss < self._least:
            self._least, self._stalls = loss, 0
        return loss

    @property
    def stalled(self) -> bool:
        return self._stalls >= self._learner.patience


def _starting_weights(policy: Policy, growth: Growth, layout: Layout) -> Weights:
    """A random component of a mixture adds nothing to its scores."""
    parts = []
    for share, part in policy.components():
        if isinstance(part, LinearPolicy):
            parts.append((share, grown_weights(part.weights, growth, layout)))
        elif not isinstance(part, RandomPolicy):
            raise InputError("the model to go on from must be a linear model")
    return blend(parts, layout)


def require_gold(batch: Batch, learner: Learner) -> None:
    if not batch.has_gold_features:
        raise InputError(
            f"{type(learner).__name__} needs the gold path, and {type(batch.task).__name__} "
            "has no oracle or reference policy to find it: give it one, or use probit, direct or CPI"
        )
