"""Weighted all-pairs, alone or followed by Costing."""

from collections.abc import Iterable, Iterator

from sp2rl.classifiers.descent import Objective
from sp2rl.errors import InputError, check_choice, check_integer
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.reductions.base import Reduction, Trainer
from sp2rl.reductions.costing import costing_sample
from sp2rl.reductions.pairs import HardestPair, Pairs, all_pairs
from sp2rl.reductions.pairwise import fit_on_pairs
from sp2rl.reductions.soft_pair import SoftPair, has_measurements
from sp2rl.scorers.decisions import Decisions, join_decisions
from sp2rl.scorers.linear.weights import Weights, blend


class WAP(Reduction):
    """Weighted all-pairs: a binary classifier learns which of two actions is cheaper.

    pairs: `all`, as in the paper; each state's `hardest` under the current weights; or a `soft` blend
        of its hard ones. For a compiled classifier without Costing, `auto` is `soft` where it seeks
        a margin and most feature values are real numbers, and else `hardest`.
    costing_rounds: how many classifiers Costing trains and combines.
    max_pairs: the most that a scikit-learn classifier is fit on (a Costing member, a fifth).
        Beyond that, pairs are sampled by weight.
    """

    pairs: str = "auto"
    costing_rounds: int = 10
    max_pairs: int = 500_000

    def train(self, trainer: Trainer, chunks: Iterable[Decisions], n_states: int) -> Policy:
        self._check(trainer)
        if trainer.online and not trainer.costing:
            weights = trainer.descent().train(
                chunks, lambda chunk: self._objective(trainer, chunk), n_states, trainer.warm
            )
            return LinearPolicy(weights=weights)
        decisions = join_decisions(chunks)
        pairs = self._list_pairs(trainer, decisions)
        if trainer.online:
            members = (
                _fit_member(trainer, decisions, sample)
                for sample in self._costing_samples(trainer, pairs)
            )
            return LinearPolicy(
                weights=blend(
                    ((1 / self.costing_rounds, member) for member in members), trainer.layout
                )
            )
        samples = self._costing_samples(trainer, pairs) if trainer.costing else [pairs]
        most = max(self.max_pairs // 5, 2) if trainer.costing else self.max_pairs
        return fit_on_pairs(
            trainer, decisions, [sample.thinned(most, trainer.rng) for sample in samples]
        )

    def _check(self, trainer: Trainer) -> None:
        check_choice("WAP pairs", self.pairs, ("auto", "all", "hardest", "soft"))
        check_integer("costing_rounds", self.costing_rounds, 1)
        check_integer("max_pairs", self.max_pairs, 2)
        if self.pairs in ("hardest", "soft") and (trainer.costing or not trainer.online):
            raise InputError(
                f"pairs={self.pairs!r} needs a compiled classifier without Costing: use pairs='all'"
            )

    def _objective(self, trainer: Trainer, decisions: Decisions) -> Objective:
        if self.pairs == "all":
            return self._list_pairs(trainer, decisions)
        soft = self.pairs == "soft"
        # A blend weighs rivals against a margin, which a rule that steps only on mistakes lacks.
        if self.pairs == "auto" and trainer.classifier.rule().margin() > 0:
            soft = has_measurements(decisions)
        return (SoftPair if soft else HardestPair)(
            decisions.mean_cost() if trainer.weighted else 0.0
        )

    def _list_pairs(self, trainer: Trainer, decisions: Decisions) -> Pairs:
        pairs = all_pairs(decisions.starts, decisions.costs / decisions.mean_cost())
        return pairs if trainer.weighted else pairs.unweighted()

    def _costing_samples(self, trainer: Trainer, pairs: Pairs) -> Iterator[Pairs]:
        trainer.report["costing_kept"] = 0.0
        for _ in range(self.costing_rounds):
            kept = costing_sample(pairs.weights, trainer.rng)
            trainer.report["costing_kept"] += (
                len(kept) / max(len(pairs.weights), 1) / self.costing_rounds
            )
            yield pairs.take(kept).unweighted()


def _fit_member(trainer: Trainer, decisions: Decisions, sample: Pairs) -> Weights:
    return trainer.descent(fresh=True).train(
        [decisions], lambda _: sample, decisions.size(), warm=False
    )
