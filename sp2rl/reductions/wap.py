"""Weighted all-pairs, alone or followed by Costing."""

from collections.abc import Iterable, Iterator

from sp2rl.classifiers.surrogates import SurrogateLoss
from sp2rl.errors import InputError, check_choice, check_integer
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.reductions.base import CostSensitiveLearner, Reduction
from sp2rl.reductions.costing import costing_sample
from sp2rl.reductions.pairs import HardestPair, Pairs, all_pairs
from sp2rl.reductions.pairwise import fit_on_pairs
from sp2rl.reductions.soft_pair import SoftPair, has_measurements
from sp2rl.scorers.decisions import Decisions, join_decisions
from sp2rl.scorers.linear.weights import Weights, blend


class WAP(Reduction):
    """Weighted all-pairs: a binary classifier learns which of two actions is cheaper.

    Parameters
    ----------
    pairs : {"auto", "all", "hardest", "soft"}
        All pairs, as in the paper; each state's hardest pair under the current weights; or a soft
        blend of its hard ones. For a compiled classifier without Costing, `auto` is `soft` where it
        seeks a margin and most feature values are real numbers or a network chooses among items, and
        else `hardest`.
    costing_rounds : int, default=10
        How many classifiers Costing trains and combines.
    max_pairs : int, default=500000
        The most pairs that a scikit-learn classifier is fit on; a member of Costing gets a fifth.
        Beyond that, pairs are sampled by weight.
    """

    pairs: str = "auto"
    costing_rounds: int = 10
    max_pairs: int = 500_000

    def train(
        self, learner: CostSensitiveLearner, chunks: Iterable[Decisions], n_states: int
    ) -> Policy:
        self._check(learner)
        if learner.online and not learner.costing:
            return learner.descend(chunks, lambda chunk: self._surrogate(learner, chunk), n_states)
        decisions = join_decisions(chunks)
        pairs = self._list_pairs(learner, decisions)
        if learner.online:
            members = (
                _fit_member(learner, decisions, sample)
                for sample in self._costing_samples(learner, pairs)
            )
            return LinearPolicy(
                weights=blend(
                    ((1 / self.costing_rounds, member) for member in members), learner.layout
                )
            )
        samples = self._costing_samples(learner, pairs) if learner.costing else [pairs]
        most = max(self.max_pairs // 5, 2) if learner.costing else self.max_pairs
        return fit_on_pairs(
            learner, decisions, [sample.thinned(most, learner.rng) for sample in samples]
        )

    def _check(self, learner: CostSensitiveLearner) -> None:
        check_choice("WAP pairs", self.pairs, ("auto", "all", "hardest", "soft"))
        check_integer("costing_rounds", self.costing_rounds, 1)
        check_integer("max_pairs", self.max_pairs, 2)
        if self.pairs in ("hardest", "soft") and (learner.costing or not learner.online):
            raise InputError(
                f"pairs={self.pairs!r} needs a compiled classifier without Costing: use pairs='all'"
            )

    def _surrogate(self, learner: CostSensitiveLearner, decisions: Decisions) -> SurrogateLoss:
        if self.pairs == "all":
            return self._list_pairs(learner, decisions)
        soft = self.pairs == "soft"
        # A blend weighs rivals against a margin, which a rule that steps only on mistakes lacks.
        if self.pairs == "auto" and learner.classifier.step_size().margin() > 0:
            soft = learner.points_at_items or has_measurements(decisions)
        return (SoftPair if soft else HardestPair)(learner.cost_unit(decisions))

    def _list_pairs(self, learner: CostSensitiveLearner, decisions: Decisions) -> Pairs:
        pairs = all_pairs(decisions.starts, decisions.costs / decisions.mean_cost())
        return pairs if learner.weighted else pairs.unweighted()

    def _costing_samples(self, learner: CostSensitiveLearner, pairs: Pairs) -> Iterator[Pairs]:
        learner.report["costing_kept"] = 0.0
        for _ in range(self.costing_rounds):
            kept = costing_sample(pairs.weights, learner.rng)
            learner.report["costing_kept"] += (
                len(kept) / max(len(pairs.weights), 1) / self.costing_rounds
            )
            yield pairs.take(kept).unweighted()


def _fit_member(learner: CostSensitiveLearner, decisions: Decisions, sample: Pairs) -> Weights:
    return learner.descent(fresh=True).train(
        [decisions], lambda _: sample, decisions.size(), warm=False
    )
