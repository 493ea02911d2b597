"""The loop that the batch trainers share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sp2rl import catalog, decoders
from sp2rl.arrays import Doubles, Longs
from sp2rl.errors import InputError, check_choice, check_flag, check_integer, check_number
from sp2rl.learners.base import Learner, unfitted_model
from sp2rl.learners.batch.decoding_learner import DecodingLearner, EarlyStopping, require_gold
from sp2rl.learners.batch.on_chain import ChainInference
from sp2rl.learners.batch.on_lattice import UPDATES
from sp2rl.learners.batch.passes import SCHEDULES, Optimiser, Schedule
from sp2rl.learners.batch.training_set import TrainingSet, choose_inference
from sp2rl.learners.splits import Split, hold_out
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.scorers.linear.sgd import Rule
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.batch import Batch, SearchBatch

if TYPE_CHECKING:
    from sp2rl.learners.network_run import NetworkRun

_WARM_UP_SHARE = 0.75
"""With `init="pa"`, a network spends this share of its passes on passive-aggressive training."""
_FEWEST_PASSES, _PASSES, _MOST_PASSES = 5, 10, 50
_FEW_UPDATES, _MANY_UPDATES = 15_000, 300_000


@dataclass(frozen=True)
class Defaults:
    """A trainer's defaults, in units that do not depend on the scale of the features.

    The unit is the usual squared distance between the features of a right step and of a wrong one.

    Parameters
    ----------
    rate : float
        The first step size, times the unit.
    l2 : float, default=0
        λ times the number of examples, over the unit.
    passes : int, optional
        By default the number follows the size of the data.
    discount : float, default=0.3
        On a chain whose loss is no sum over steps, the factor on the oracle's regrets.
    """

    rate: float
    l2: float = 0.0
    passes: int | None = None
    discount: float = 0.3


class BatchTrainer(DecodingLearner):
    """Passes over the examples, applying an update rule to each. A subclass gives `rule`.

    It also has the parameters of `DecodingLearner` and `Learner`.

    Parameters
    ----------
    max_iter : int, optional
        The most passes. By default 10; more for a few chains, and fewer for many examples. A network
        takes what suits it and its data.
    learning_rate : float, optional
        The first step size η. By default it follows the scale of the features.
    schedule : {"constant", "sqrt", "inverse", "linear"}
        After t of T updates the step is η, η/√t, η/(1 + t/examples) or η(1 − t/T).
    l2 : float, optional
        λ. Rules that shrink multiply the weights by 1 − ηλ at each update.
    loss_scale : float, optional
        A factor on the task's loss. By default one wrong step costs about 1.
    average : bool, default=True
        Whether to predict with the average of the weights.
    burn_in : int, default=1
        How many first passes to leave out of that average.
    shuffle : bool, default=True
        Whether to take the examples in a new order on each pass.
    update : {"max_violation", "early", "full"}
        Where a beam's path is compared with the gold one: at the step where it leads most, at the
        step where the gold path left the beam, or at the end.
    init : {"zeros", "pa"} or fitted linear model
        The weights to start from. `pa` first runs passive-aggressive training.

    Attributes
    ----------
    augmentation_ : str or None
        How the loss was added to the score, if it was.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=0.1)
    augments: ClassVar[bool] = True
    """Whether the rule decodes with a loss weight other than 0."""
    needs_gold: ClassVar[bool] = True
    perturbs_weights: ClassVar[bool] = False
    linear_options: ClassVar[tuple[str, ...]] = (
        *("learning_rate", "schedule", "l2", "average", "burn_in", "shuffle", "warm_start"),
        *("solver", "tol"),
    )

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

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        raise NotImplementedError(f"{type(self).__name__} needs rule()")

    def _train(self, batch: Batch, dev: Batch | None, rng: np.random.Generator) -> Policy:
        self._check(batch)
        train, held = hold_out(batch, dev, self.holdout, rng)
        stopping = EarlyStopping(self, held) if dev or len(train.examples) < len(batch) else None
        self.beam_ = self._choose_beam(batch)
        inference = choose_inference(
            batch, self.beam_, self.update, self.augments, self.defaults.discount
        )
        self.augmentation_ = inference.augmentation if self.augments else None
        training = TrainingSet.of(inference, train.examples, self.loss_scale)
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

    def _train_network(self, run: "NetworkRun") -> Policy:
        batch, trainer = run.batch, run.trainer
        self._check(batch)
        check_integer("patience", self.patience, 1)
        if trainer.network.memory is not None:
            raise InputError(
                f"{type(self).__name__} merges and compares paths by their states, which do not hold "
                "a network's memory: use CPI, DAgger or another search learner"
            )
        self.beam_ = self._choose_beam(batch)
        own, warm_up = self._network_steps(run), None
        if self.init == "pa" and batch.has_gold_features:
            first = catalog.LEARNERS["pa"].load()(self.task, update=self.update)
            first.beam_ = self.beam_
            warm_up = first._network_steps(run)

        def one_pass(train: Split[SearchBatch]) -> tuple[Policy, dict[str, Any]]:
            early = trainer.passes_done + 1 <= _WARM_UP_SHARE * trainer.n_passes
            learn, total, count = warm_up if warm_up and early else own, 0.0, 0
            for examples, _ in trainer.minibatches(train.examples):
                total, count = total + learn(examples), count + len(examples)
            return trainer.snapshot(), {"objective": float(total) / max(count, 1)}

        def losses_of(policy: Policy, held: Split[SearchBatch]) -> Doubles:
            scorer: Any = policy.scorer(held.batch.layout)
            paths = decoders.decode(
                held.batch, scorer, self.beam_, held.examples, n_jobs=self.n_jobs
            )
            return held.batch.losses(paths)

        return run.passes(one_pass, losses_of, self.max_iter, self.holdout, self.patience)

    def _network_steps(self, run: "NetworkRun") -> Callable[[Longs], float]:
        """A function that applies the rule to a minibatch, and returns the sum of its objectives."""
        from sp2rl.learners.batch.on_network import follower_of  # It imports PyTorch.

        inference = choose_inference(
            run.batch, self.beam_, self.update, self.augments, self.defaults.discount
        )
        follower = follower_of(run.trainer, inference, self.loss_scale)
        if self.perturbs_weights and not isinstance(follower.training.inference, ChainInference):
            raise InputError(
                f"{type(self).__name__} puts noise on weights, or on a network's scores only on a chain "
                "that is decoded exactly: use ramp, direct or REINFORCE"
            )
        self.augmentation_ = follower.training.inference.augmentation if self.augments else None
        return partial(follower.learn, self.rule(follower.training, run.rng))

    def _optimise(
        self,
        training: TrainingSet,
        start: Weights | None,
        stopping: EarlyStopping | None,
        rng: np.random.Generator,
    ) -> Weights:
        passes, rule = self._passes(training), self.rule(training, rng)
        schedule = Schedule(
            self.schedule, self._first_rate(training), len(training.examples), passes
        )
        optimiser = Optimiser(rule, schedule, self._l2(training), training.layout, start)
        for done in range(passes):
            if self.average and done == min(self.burn_in, passes - 1):
                optimiser.iterate.restart_average()
            order = rng.permutation(training.examples) if self.shuffle else training.examples
            objective = optimiser.run(training, order)
            self._log(objective=objective, loss=stopping and stopping.measure(optimiser.weights()))
            if stopping and stopping.stalled:
                break
        return (stopping and stopping.best) or optimiser.weights()

    def _first_weights(self, training: TrainingSet, rng: np.random.Generator) -> Weights | None:
        """Those of `init="pa"`, or None for zeros."""
        if self.init == "zeros" or not training.batch.has_gold_features:
            return None
        first = catalog.LEARNERS["pa"].load()(self.task, shuffle=self.shuffle)
        first.history_, first._started = [], self._started
        inference = choose_inference(
            training.batch, self.beam_, self.update, True, first.defaults.discount
        )
        return first._optimise(replace(training, inference=inference), None, None, rng)

    def _passes(self, training: TrainingSet) -> int:
        if self.max_iter or self.defaults.passes:
            return self.max_iter or self.defaults.passes or 0
        size = len(training.examples)
        if isinstance(training.inference, ChainInference) and size * _PASSES < _FEW_UPDATES:
            return min(_FEW_UPDATES // size, _MOST_PASSES)
        return max(min(_MANY_UPDATES // size, _PASSES), _FEWEST_PASSES)

    def _first_rate(self, training: TrainingSet) -> float:
        return self.learning_rate or self.defaults.rate * self._rate_unit(training)

    def _rate_unit(self, training: TrainingSet) -> float:
        """The step size that changes the margin of a usual mistake by about 1."""
        return 1 / training.norm

    def _l2(self, training: TrainingSet) -> float:
        default = self.defaults.l2 * training.norm / len(training.examples)
        return default if self.l2 is None else float(self.l2)

    def _origin(self) -> Learner | None:
        # scikit-learn's `FrozenEstimator` keeps a fitted model through `clone`.
        given = getattr(self.init, "estimator", self.init)
        if not isinstance(given, Learner):
            check_choice("init (or give a fitted model)", given, ("zeros", "pa"))
            return super()._origin()
        if self.network is not None:
            raise InputError(
                "a network cannot go on from another model: init must be 'zeros' or 'pa'"
            )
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
