"""SEARN, DAgger, AggreVaTe and LOLS, and the roll-outs that give them their costs."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier

import sp2rl
from sp2rl import LOLS, SEARN, AggreVaTe, DAgger, InputError
from sp2rl.learners.search.bound_policies import BoundPolicy
from sp2rl.learners.search.pricing import RollOuts, ZeroOne
from sp2rl.policies import LinearPolicy, OraclePolicy, Policy, RandomPolicy, mixed
from sp2rl.reductions import WAP
from sp2rl.rollouts.branching import branching_steps, with_rolled_out_costs
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.recording import record
from sp2rl.search.batch import Batch, SearchBatch
from sp2rl.tasks import Chunking

X, Y = (part[:150] for part in Chunking().sample_data("train"))
DEV = tuple(part[:100] for part in Chunking().sample_data("dev"))


def wrong_share(gold, predicted):
    return sum(map(str.__ne__, gold, predicted)) / len(gold)


class Batched(Policy):
    """Hides that a policy could run inside the compiled loop."""

    inner: Policy

    def choose(self, decisions):
        return self.inner.choose(decisions)


@pytest.fixture(scope="module")
def weak():
    return DAgger(Chunking(), max_iter=1).fit(X[:40], Y[:40])


def random_visits(batch):
    """The first two steps of each path are skipped."""
    paths = roll_out(batch, RandomPolicy(), seeds=np.arange(len(batch)))
    (visits,) = record(batch, paths, paths.steps >= 2)
    return visits


def costs_one_by_one(batch, visits, policy):
    costs = []
    for state, (owner, step) in enumerate(zip(visits.owners, visits.steps, strict=True)):
        actions = visits.decisions.actions[slice(*visits.decisions.starts[state : state + 2])]
        prefixes = visits.paths.take(np.full(len(actions), owner), np.full(len(actions), step + 1))
        prefixes.actions[prefixes.starts[1:] - 1] = actions
        losses = batch.losses(roll_out(batch, policy, prefixes))
        costs += list((losses - losses.min()) * len(visits.paths[owner]))
    return costs


def test_rolling_out_an_exact_oracle_gives_its_costs(weak):
    batch = Batch.of(weak.task_, X[:30], Y[:30])
    visits = random_visits(batch)
    blank = replace(visits, decisions=visits.decisions._replace(costs=visits.decisions.costs * 0))
    rolled = with_rolled_out_costs(batch, blank, OraclePolicy(), np.arange(len(visits.steps)))
    np.testing.assert_allclose(rolled.decisions.costs, visits.decisions.costs, atol=1e-9)


@pytest.mark.parametrize("loss", ["weighted_f", wrong_share])
@pytest.mark.parametrize("compiled", [True, False])
def test_forked_roll_outs_equal_replayed_ones(weak, loss, compiled):
    batch = Batch.of(clone_fitted(weak.task_, loss), *(part[:6] for part in DEV))
    visits, policy = random_visits(batch), weak.policy_
    acting = policy if compiled else Batched(inner=policy)
    for _ in range(2):  # The second time, losses are remembered.
        rolled = with_rolled_out_costs(batch, visits, acting, np.arange(len(visits.steps)))
        np.testing.assert_allclose(
            rolled.decisions.costs, costs_one_by_one(batch, visits, policy), atol=1e-9
        )


def clone_fitted(task, loss):
    twin = clone(task).set_params(loss=loss)
    vars(twin).update(task.fitted_attributes())
    return twin


def test_a_python_loss_is_asked_about_an_output_once():
    asked = Counter()

    def loss(gold, predicted):
        asked[id(gold), tuple(predicted)] += 1
        return wrong_share(gold, predicted)

    model = AggreVaTe(Chunking(loss=loss), max_iter=3).fit(X[:40], Y[:40])
    assert sum(asked.values()) < 1.1 * len(asked)  # A crowded table forgets a few.
    assert model.score(*DEV) > -0.4


def test_a_budget_samples_states_and_keeps_their_costs(weak):
    batch = Batch.of(weak.task_, X, Y)
    visits, guides = random_visits(batch), [(1.0, BoundPolicy(weak.policy_, batch))]
    budget = branching_steps(visits).mean() / 4
    whole = with_rolled_out_costs(batch, visits, weak.policy_, visits.steps)
    some = RollOuts(guides, budget, fall_back=False)(batch, visits, np.random.default_rng(0))
    assert len(some.steps) == pytest.approx(len(visits.steps) / 4, rel=0.2)
    kept = np.isin(visits.owners * 1000 + visits.steps, some.owners * 1000 + some.steps)
    assert (some.decisions.costs[some.taken] == whole.decisions.costs[whole.taken[kept]]).all()
    every = RollOuts(guides, budget, fall_back=True)(batch, visits, np.random.default_rng(0))
    assert (
        every.decisions.costs[every.taken[~kept]] == visits.decisions.costs[visits.taken[~kept]]
    ).all()


def test_a_noisy_oracle_mislabels_its_share_of_states(weak):
    batch = Batch.of(weak.task_, X, Y)
    visits = random_visits(batch)
    true, starts = visits.decisions.costs, visits.decisions.starts[:-1]
    costs = ZeroOne(0.4)(batch, visits, np.random.default_rng(0)).decisions.costs
    misled = np.add.reduceat((costs == 0) & (true > 0), starts, dtype=int)
    expected = 0.4 * np.add.reduceat(true > 0, starts, dtype=int) / np.diff(visits.decisions.starts)
    assert misled.mean() == pytest.approx(expected.mean(), abs=0.04)
    assert (np.minimum.reduceat(costs, starts) == 0).all()


@pytest.mark.parametrize("learner", [SEARN, DAgger, AggreVaTe, LOLS])
def test_learns_a_policy_that_needs_no_oracle(learner, tmp_path):
    model = learner(Chunking(), max_iter=3).fit(X, Y)
    assert all(isinstance(part, LinearPolicy) for _, part in model.policy_.components())
    scores = model.evaluate(*DEV)
    assert scores["loss"] < 0.25
    model.save(tmp_path / "model")
    predictions = sp2rl.load(tmp_path / "model").predict(DEV[0])
    assert model.task_.metrics(DEV[1], predictions)["f1"] == scores["f1"]
    assert clone(model).set_params(n_jobs=2).fit(X, Y).predict(DEV[0]) == predictions


@pytest.mark.parametrize("roll_in", ["oracle", "learned", "mixed"])
@pytest.mark.parametrize("roll_out", ["oracle", "learned", "mixed", "none"])
@pytest.mark.parametrize("noise", [0.0, 0.2])
def test_every_roll_in_and_roll_out_learns(roll_in, roll_out, noise):
    model = LOLS(Chunking(), roll_in=roll_in, roll_out=roll_out, oracle_noise=noise, max_iter=3)
    assert model.fit(X, Y).score(*DEV) > -0.5
    rolls_out = roll_out in ("learned", "mixed") or (roll_out == "oracle" and noise > 0)
    assert (model.history_[-1]["rolled_out"] > 0) == rolls_out


def test_an_oracle_of_pure_noise_teaches_nothing():
    assert DAgger(Chunking(), oracle_noise=1, max_iter=2).fit(X, Y).score(*DEV) < -0.6


def test_learned_roll_in_and_roll_out_never_ask_the_oracle(monkeypatch):
    monkeypatch.setattr(SearchBatch, "oracle", "none")
    monkeypatch.delattr(OraclePolicy, "actor")
    assert LOLS(Chunking(), roll_out="learned", max_iter=3).fit(X, Y).score(*DEV) > -0.5
    with pytest.raises(InputError, match="neither an oracle"):
        LOLS(Chunking()).fit(X, Y)


def test_searn_returns_the_mixture_without_the_oracle():
    model = SEARN(Chunking(), alpha=0.3, max_iter=3, costs="exact").fit(X, Y)
    shares = np.array([0.3 * 0.7**2, 0.3 * 0.7, 0.3])
    np.testing.assert_allclose(model.policy_.shares, shares / shares.sum())


@pytest.mark.parametrize(("learner", "growth"), [(DAgger, [1, 2, 3]), (SEARN, [1, 1, 1])])
def test_only_searn_forgets_the_states_of_earlier_passes(learner, growth):
    sizes = []

    class Counting(WAP):
        def train(self, trainer, chunks, n_states):
            chunks = list(chunks)
            sizes.append(sum(chunk.size() for chunk in chunks))
            return super().train(trainer, chunks, n_states)

    learner(Chunking(), reduction=Counting(), warm_start=False, max_iter=3).fit(X[:20], Y[:20])
    assert sizes == [sum(map(len, X[:20])) * times for times in growth]


def test_development_data_picks_the_best_pass():
    model = LOLS(Chunking(), oracle_noise=0.7, max_iter=5).fit(X[:30], Y[:30], DEV)
    losses = [row["loss"] for row in model.history_]
    assert -model.score(*DEV) == min(losses) < losses[-1]


@pytest.mark.parametrize(
    "settings",
    [
        {"reduction": "regression", "classifier": Ridge()},
        {"reduction": "filter_tree", "classifier": DecisionTreeClassifier()},
        {"reduction": "sampled_pairs", "classifier": DecisionTreeClassifier()},
    ],
    ids=str,
)
def test_other_reductions_roll_out_and_are_saved(settings, tmp_path):
    model = LOLS(Chunking(), max_iter=2, budget=3000, **settings).fit(X[:40], Y[:40])
    model.save(tmp_path / "model")
    assert sp2rl.load(tmp_path / "model").score(*DEV) == model.score(*DEV) > -0.6


def test_a_fitted_model_guides_with_its_own_features(weak):
    frozen = FrozenEstimator(weak)
    model = clone(LOLS(Chunking(), roll_in=frozen, roll_out=frozen, max_iter=3)).fit(X, Y)
    assert model.policy_.weights.per_action.shape != weak.policy_.weights.per_action.shape
    assert model.score(*DEV) > weak.score(*DEV)


def test_a_function_rolls_in_and_out():
    masks = []

    def first_legal(observation, mask):
        masks.append(mask)
        return mask.argmax()

    DAgger(Chunking(), roll_in=first_legal, max_iter=1).fit(X[:3], Y[:3])
    steps = sum(map(len, X[:3]))
    assert len(masks) == steps
    model = AggreVaTe(Chunking(), roll_out=first_legal, max_iter=1).fit(X[:3], Y[:3])
    assert model.history_[0]["rolled_out"] == steps < len(masks) - steps


def test_any_policy_guides():
    policy = mixed(OraclePolicy(), RandomPolicy(), 0.1)
    assert (
        SEARN(Chunking(), roll_in=policy, roll_out=policy, max_iter=2).fit(X, Y).score(*DEV) > -0.3
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"roll_in": "lerned"}, "did you mean 'learned'"),
        ({"roll_in": None}, "unknown roll_in"),
        ({"roll_out": 3}, "a policy must be"),
        ({"roll_out": DAgger(Chunking())}, "not fitted"),
        ({"costs": "exact", "oracle_noise": 0.1}, "costs='exact'"),
        ({"costs": "roll_outs", "roll_out": "none"}, "needs a roll_out"),
        ({"budget": 0}, "budget"),
        ({"budget": 1, "roll_out": "learned"}, "no state at all"),
        ({"alpha": 0}, "alpha"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        LOLS(Chunking(), **settings).fit(X[:5], Y[:5])


def test_a_model_with_other_actions_is_refused(weak):
    with pytest.raises(InputError, match="other actions"):
        LOLS(Chunking(keep=["NP"]), roll_in=weak).fit(X, Y)
