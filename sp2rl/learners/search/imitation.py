"""The loop that SEARN, DAgger, AggreVaTe and LOLS share: roll in, price each action, learn."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sp2rl.errors import InputError, check_choice, check_flag, check_integer, check_number
from sp2rl.learners.search.base import ReducingLearner, check_passes
from sp2rl.learners.search.bound_policies import BoundPolicy, bind_policy
from sp2rl.learners.search.collecting import Collector, Pricing, require_oracle
from sp2rl.learners.search.pricing import RollOuts, ZeroOne
from sp2rl.learners.splits import Split
from sp2rl.policies import OraclePolicy, Policy, RandomPolicy, mixed
from sp2rl.reductions.base import CostSensitiveLearner
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.recording import Visits
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.batch import SearchBatch

if TYPE_CHECKING:
    from sp2rl.learners.network_run import NetworkRun

_PASSES = 6
_ROLL_INS = ("oracle", "learned", "mixed")
_NO_ROLL_OUT = ("none", None)
_COMPILED_BUDGET, _PYTHON_BUDGET = 10_000_000, 300_000
_JUDGE_HAS_COSTS = ("exact", "approximate")


class Imitation(ReducingLearner):
    """The base of the learners that imitate an oracle: SEARN, DAgger, AggreVaTe and LOLS.

    It also has the parameters of `ReductionOptions` and `Learner`.

    Parameters
    ----------
    max_iter : int, optional
        Passes over the data: by default 6, or what suits a network and its data. With `dev`, a linear
        model's best pass is kept, and else the last.
    roll_in : {"oracle", "learned", "mixed"}, Policy or fitted model
        The policy whose states are visited.
    roll_out : {"oracle", "learned", "mixed", "none"}, Policy or fitted model
        The policy that finishes the output after each action. `none` gives costs of 0 and 1.
    costs : {"auto", "exact", "roll_outs"}
        `exact` asks the oracle for the costs whatever `roll_out` is, and `roll_outs` never does.
        `auto` asks wherever the oracle itself would roll out, which gives the same costs sooner.
    alpha : float, default=0.5
        After i passes, a `mixed` roll-in follows the oracle in (1 − alpha)^i of its steps.
    beta : float, default=0.5
        The share of states whose `mixed` roll-outs are the oracle's.
    oracle_noise : float, default=0
        The share of the oracle's actions that are replaced by random ones, to study a poor oracle.
    budget : int or "auto"
        The most roll-out steps in a pass. Past it, only a sample of the states is rolled out.
    warm_start : bool, default=True
        Whether a compiled classifier goes on from the last pass's weights.
    """

    linear_options: ClassVar[tuple[str, ...]] = ("warm_start",)

    max_iter: int | None = None
    roll_in: Any = "mixed"
    roll_out: Any = "oracle"
    costs: str = "auto"
    alpha: float = 0.5
    beta: float = 0.5
    oracle_noise: float = 0.0
    budget: int | str = "auto"
    warm_start: bool = True

    def _train_policy(
        self, batch: SearchBatch, dev: SearchBatch | None, rng: np.random.Generator
    ) -> Policy:
        self._check(batch)
        train, given = Split.whole(batch), self._given_policies(batch)
        learner = self._cost_sensitive_learner(batch.layout, rng, self.warm_start)
        # A classifier that starts afresh would forget the earlier passes.
        earlier: list[Decisions] | None = (
            [] if self._aggregates and not learner.keeps_weights else None
        )
        learned: Policy = RandomPolicy()
        best, best_loss = learned, np.inf
        for done in range(self.max_iter or _PASSES):
            classifier, figures = self._one_pass(train, learner, given, learned, done, earlier)
            learned = self._updated(learned, classifier, done)
            loss = self._dev_loss(dev, learned)
            self._log(loss=loss, **figures)
            if loss is None or loss <= best_loss:
                best, best_loss = learned, np.inf if loss is None else loss
        return best

    def _train_network(self, run: "NetworkRun") -> Policy:
        """The one network that goes on learning is the learned policy, also where that is a mixture."""
        self._check(run.batch)
        learner, given, trainer = (
            self._network_learner(run),
            self._given_policies(run.batch),
            run.trainer,
        )
        return run.passes(
            lambda train: self._one_pass(train, learner, given, trainer.live, trainer.passes_done),
            self._losses,
            self.max_iter,
        )

    def _one_pass(
        self,
        train: Split[SearchBatch],
        learner: CostSensitiveLearner,
        given: dict[str, BoundPolicy],
        learned: Policy,
        done: int,
        earlier: list[Decisions] | None = None,
    ) -> tuple[Policy, dict[str, Any]]:
        """A new classifier, and figures for the history. `earlier` gathers the states of all passes."""
        roll_in = given.get("roll_in") or BoundPolicy(
            self._named(self.roll_in, learned, done), train.batch
        )
        pricing = self._pricing(train, given.get("roll_out"), learned, done)
        collector = Collector(roll_in.policy, pricing, roll_in_sees=roll_in.batch)
        sizes: list[int] = []
        chunks: Iterable[Decisions] = _counted(collector.feed(learner, train, self.n_jobs), sizes)
        if earlier is not None:
            earlier += chunks
            chunks = earlier
        classifier = learner.train(chunks, train.n_states * (1 if earlier is None else done + 1))
        if isinstance(pricing, RollOuts) and not sum(sizes):
            raise InputError("the budget of roll-out steps allowed no state at all: raise it")
        rolled_out = sum(pricing.rolled_out) if isinstance(pricing, RollOuts) else 0
        return classifier, {"states": sum(sizes), "rolled_out": rolled_out, **learner.report}

    def _given_policies(self, batch: SearchBatch) -> dict[str, BoundPolicy]:
        return {
            name: bind_policy(name, choice, batch)
            for name, choice in (("roll_in", self.roll_in), ("roll_out", self.roll_out))
            if not isinstance(choice, str | None)
        }

    @property
    def _aggregates(self) -> bool:
        """Whether each classifier learns from the states of all passes so far."""
        return True

    def _updated(self, learned: Policy, classifier: Policy, done: int) -> Policy:
        """The learned policy after one more pass than `done`. It must not hold the oracle."""
        return classifier

    def _roll_outs(self, learned: Policy, done: int) -> list[tuple[float, Policy]]:
        """The policies from which each state draws one, with their probabilities."""
        if self.roll_out == "mixed" and done:
            return [(self.beta, self._oracle()), (1 - self.beta, learned)]
        return [(1.0, self._named(self.roll_out, learned, done))]

    def _named(self, name: str, learned: Policy, done: int) -> Policy:
        oracle_share = {"oracle": 1.0, "learned": 0.0, "mixed": (1 - self.alpha) ** done}[name]
        return mixed(learned, self._oracle(), oracle_share)

    def _oracle(self) -> Policy:
        return mixed(OraclePolicy(), RandomPolicy(), self.oracle_noise)

    def _pricing(
        self, train: Split[SearchBatch], given: BoundPolicy | None, learned: Policy, done: int
    ) -> Pricing | None:
        if self.costs == "exact":
            return None
        if self.roll_out in _NO_ROLL_OUT:
            return ZeroOne(self.oracle_noise)
        batch = train.batch
        asks = self.costs == "auto" and batch.oracle in _JUDGE_HAS_COSTS and not self.oracle_noise
        policies: list[tuple[float, BoundPolicy | None]] = [(1.0, given)]
        if given is None:
            policies = [
                (
                    share,
                    None
                    if asks and isinstance(policy, OraclePolicy)
                    else BoundPolicy(policy, batch),
                )
                for share, policy in self._roll_outs(learned, done)
            ]
        acting = [bound for share, bound in policies if bound is not None and share]
        if not acting:
            return None
        budget = self.budget
        if isinstance(budget, str):
            budget = _COMPILED_BUDGET if all(bound.compiled for bound in acting) else _PYTHON_BUDGET
        fall_back = asks and self.roll_out == "mixed"
        return RollOuts(policies, budget / _count_steps(train, self.seed_), fall_back)

    def _check(self, batch: SearchBatch) -> None:
        check_passes(self.max_iter)
        check_choice("costs", self.costs, ("auto", "exact", "roll_outs"))
        check_number("alpha", self.alpha, 1e-9, 1)
        check_number("beta", self.beta, 0, 1)
        check_number("oracle_noise", self.oracle_noise, 0, 1)
        check_flag("warm_start", self.warm_start)
        if self.budget != "auto":
            check_integer("budget (or 'auto')", self.budget, 1)
        for name, choices in (("roll_in", _ROLL_INS), ("roll_out", (*_ROLL_INS, "none"))):
            choice = getattr(self, name)
            if isinstance(choice, str | None):
                check_choice(name, "none" if choice is None else choice, choices)
                if choice != "learned":
                    require_oracle(batch, f"{type(self).__name__} with {name}={choice!r}")
        if self.costs == "exact" and (batch.oracle not in _JUDGE_HAS_COSTS or self.oracle_noise):
            raise InputError(
                "costs='exact' needs an oracle that knows the costs under the task's loss, "
                "and no oracle_noise: use costs='auto'"
            )
        if self.costs == "roll_outs" and self.roll_out in _NO_ROLL_OUT:
            raise InputError("costs='roll_outs' needs a roll_out other than 'none'")


def _count_steps(train: Split[SearchBatch], seed: int) -> float:
    """About how many states a pass visits; a task's bound on its steps may be far too high."""
    sample = train.examples[:: max(len(train.examples) // 200, 1)]
    policy = RandomPolicy() if train.batch.oracle == "none" else OraclePolicy()
    lengths = roll_out(train.batch, policy, sample, seed).lengths
    return max(float(lengths.mean()) * len(train.examples), 1.0)


def _counted(chunks: Iterable[Visits], sizes: list[int]) -> Iterator[Decisions]:
    for visits in chunks:
        sizes.append(visits.decisions.size())
        yield visits.decisions
