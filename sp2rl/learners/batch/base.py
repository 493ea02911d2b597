"""The loop that the batch trainers share."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.errors import InputError, check_choice, check_flag, check_integer, check_number
from sp2rl.learners.base import Learner, unfitted_model
from sp2rl.learners.batch.decoded import DecodingLearner, Stopping, require_gold
from sp2rl.learners.batch.on_chain import ChainSearch
from sp2rl.learners.batch.on_lattice import UPDATES
from sp2rl.learners.batch.trainee import Rule
from sp2rl.learners.batch.training import Training, choose_search
from sp2rl.learners.splits import hold_out
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.scorers.linear.iterate import flat_zeros, new_iterate, snapshot
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.batch import Batch

SCHEDULES = ("constant", "sqrt", "inverse", "linear")
_FEWEST_PASSES, _PASSES, _MOST_PASSES = 5, 10, 50
_FEW_UPDATES, _MANY_UPDATES = 15_000, 300_000


@dataclass(frozen=True)
class Defaults:
    """A trainer's defaults, in units that do not depend on the scale of the features.

    rate: the step size times `Training.norm`. l2: λ times the number of examples, over that norm.
    discount: see `ChainSearch.of`.
    """

    rate: float
    l2: float = 0.0
    passes: int | None = None
    discount: float = 0.3


class BatchTrainer(DecodingLearner):
    """Passes over the examples, applying an update rule to each. A subclass gives `rule`.

    max_iter: the most passes; by default 10, more for a few chains, and fewer for many examples.
    learning_rate: the first step size η; by default it follows the scale of the features.
    schedule: after t of T updates the step is `constant`, η/√t (`sqrt`), η/(1 + t/examples)
        (`inverse`), or η(1 − t/T) (`linear`).
    l2: λ, by which rules that shrink multiply the weights by 1 − ηλ.
    loss_scale: a factor on the task's loss; by default such that one wrong step costs about 1.
    average: predict with the average of the weights.
    burn_in: first passes to leave out of it.
    shuffle: take the examples in a new order on each pass.
    update: where a beam's path and the gold one are compared: at the step of `max_violation`,
        `early` at the step where the gold path left the beam, or `full`.
    init: start from `zeros`, from `pa` (passive-aggressive training), or from a fitted linear model.

    After `fit`: `augmentation_` says how the loss was added to the score, if it was.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=0.1)
    augments: ClassVar[bool] = True
    """Whether the rule decodes with a loss weight other than 0."""
    needs_gold: ClassVar[bool] = True

    max_iter: int | None = None
    learning_rate: float | None = None
    schedule: str = "constant"
    l2: float | None = None
    loss_scale: float | None = None
    average: bool = True
    burn_in: int = 1
    shuffle: bool = True
    update: str = "max_violation"
    init: str | Learner = "zeros"
    augmentation_: str | None = field(init=False)

    def rule(self, training: Training, rng: np.random.Generator) -> Rule:
        raise NotImplementedError(f"{type(self).__name__} needs rule()")

    def _train(self, batch: Batch, dev: Batch | None, rng: np.random.Generator) -> Policy:
        self._check(batch)
        train, held = hold_out(batch, dev, self.holdout, rng)
        stopping = Stopping(self, held) if dev or len(train.examples) < len(batch) else None
        self.beam_ = self._choose_beam(batch)
        search = choose_search(
            batch, self.beam_, self.update, self.augments, self.defaults.discount
        )
        self.augmentation_ = search.augmentation if self.augments else None
        training = Training.of(search, train.examples, self.loss_scale)
        start = self._first_weights(training, rng) if self._start is None else self._start
        weights = self._optimise(training, start, stopping, rng)
        if (
            not (weights.shared.any() or weights.per_action.any())
            and self.history_[-1]["objective"]
        ):
            raise InputError(
                "training left every weight at 0: the features do not tell the outputs apart, "
                "or the step size is too small"
            )
        return LinearPolicy(weights=weights)

    def _optimise(
        self,
        training: Training,
        start: Weights | None,
        stopping: Stopping | None,
        rng: np.random.Generator,
    ) -> Weights:
        rule, layout = self.rule(training, rng), training.layout
        model = training.trainee(new_iterate(layout, start))
        passes, l2 = self._passes(training), self._l2(training)
        for done in range(passes):
            if self.average and done == min(self.burn_in, passes - 1):
                model = model._replace(iterate=model.iterate._replace(drift=flat_zeros(layout)))
            order = rng.permutation(training.examples) if self.shuffle else training.examples
            objective = training.run(model, rule, order, self._rates(training, done, passes), l2)
            loss = stopping and stopping.measure(snapshot(model.iterate, layout))
            self._log(objective=objective, loss=loss)
            if stopping and stopping.stalled:
                break
        return (stopping and stopping.best) or snapshot(model.iterate, layout)

    def _first_weights(self, training: Training, rng: np.random.Generator) -> Weights | None:
        if self.init == "zeros" or not training.search.batch.knows_gold:
            return None
        from sp2rl.learners.batch.pa import StructuredPA

        first = StructuredPA(self.task, shuffle=self.shuffle)
        first.history_, first._started = [], self._started
        search = choose_search(
            training.search.batch, self.beam_, self.update, True, first.defaults.discount
        )
        return first._optimise(replace(training, search=search), None, None, rng)

    def _passes(self, training: Training) -> int:
        if self.max_iter or self.defaults.passes:
            return self.max_iter or self.defaults.passes or 0
        size = len(training.examples)
        if isinstance(training.search, ChainSearch) and size * _PASSES < _FEW_UPDATES:
            return min(_FEW_UPDATES // size, _MOST_PASSES)
        return max(min(_MANY_UPDATES // size, _PASSES), _FEWEST_PASSES)

    def _first_rate(self, training: Training) -> float:
        return self.learning_rate or self.defaults.rate * self._rate_unit(training)

    def _rate_unit(self, training: Training) -> float:
        """The step size that changes the margin of a usual mistake by about 1."""
        return 1 / training.norm

    def _l2(self, training: Training) -> float:
        default = self.defaults.l2 * training.norm / len(training.examples)
        return default if self.l2 is None else float(self.l2)

    def _rates(self, training: Training, done: int, passes: int) -> Doubles:
        size, rate = len(training.examples), self._first_rate(training)
        if rate * self._l2(training) >= 1:
            raise InputError(
                f"the learning rate {rate:.3g} times l2 must be below 1, or each step erases the weights"
            )
        updates = np.arange(done * size, (done + 1) * size)
        shares = {
            "constant": np.ones(size),
            "sqrt": 1 / np.sqrt(updates + 1),
            "inverse": 1 / (1 + updates / size),
            "linear": 1 - updates / (passes * size),
        }
        return rate * shares[self.schedule]

    def _origin(self) -> Learner | None:
        # scikit-learn's `FrozenEstimator` keeps a fitted model through `clone`.
        given = getattr(self.init, "estimator", self.init)
        if not isinstance(given, Learner):
            check_choice("init (or give a fitted model)", given, ("zeros", "pa"))
            return super()._origin()
        if not given.__sklearn_is_fitted__():
            raise unfitted_model("init")
        return super()._origin() or given

    def _check(self, batch: Batch) -> None:
        if self.needs_gold:
            require_gold(batch, self)
        if self.max_iter is not None:
            check_integer("max_iter", self.max_iter, 1)
        for name, least in (("learning_rate", 1e-30), ("loss_scale", 1e-30), ("l2", 0)):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least, 1e30)
        check_integer("burn_in", self.burn_in, 0)
        check_flag("average", self.average)
        check_flag("shuffle", self.shuffle)
        check_choice("schedule", self.schedule, SCHEDULES)
        check_choice("update", self.update, UPDATES)
