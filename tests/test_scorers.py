"""Scorers other than weights, under every decoder, against enumeration."""

import numpy as np
import pytest
from enumeration import SPACES, enumerate_paths, random_weights
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)

import sp2rl
from sp2rl.classifiers.matrices import SlotFeatures
from sp2rl.decoders import decode, n_best, posteriors, predictions, stepwise
from sp2rl.decoders.base import output_key
from sp2rl.errors import InputError
from sp2rl.policies import GreedyPolicy, LinearPolicy, RandomPolicy, mixed
from sp2rl.rollouts.episodes import paused_after
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.recording import observe, record
from sp2rl.scorers import FunctionScorer, Scorer
from sp2rl.scorers.decision_subsets import take_states
from sp2rl.scorers.decisions import join_decisions
from sp2rl.search.batch import Batch
from sp2rl.search.paths import Paths
from sp2rl.tasks import Chunking, Multiclass, Ranking, Tagging


class InPython(Scorer):
    """The scores of some weights, with no compiled form. It counts its calls."""

    def __init__(self, weights):
        self.weights, self.n_calls = weights, 0

    def scores(self, decisions):
        self.n_calls += 1
        return self.weights.scores(decisions)


def whole_history(x, taken, actions):
    """No linear model over the task's features can give these scores."""
    return [
        np.sin(len(x) + 3 * action + sum(map(hash, enumerate(taken))) % 97) for action in actions
    ]


def with_scores(function, batch, example):
    """Every path with its score under a function, the best first."""
    paths = enumerate_paths(batch, random_weights(batch.layout), example)
    x, scored = batch.X[example], []
    for path in paths:
        steps = (function(x, path.actions[:i], [a])[0] for i, a in enumerate(path.actions))
        scored.append((sum(steps), path.actions))
    return sorted(scored, reverse=True)


def listed(paths):
    return [tuple(paths[index]) for index in range(len(paths))]


@pytest.fixture(
    scope="module", params=["words and spans, F", "second order, F", "Python, uneven lengths"]
)
def batch(request):
    return SPACES[request.param]()


def test_a_function_has_the_best_paths_and_the_partition_function_of_enumeration(batch):
    best = decode(batch, whole_history, "exhaustive")
    lists = n_best(batch, whole_history, "exhaustive", 5)
    sums = posteriors(batch, whole_history, "exhaustive")
    for example, (ranked, posterior) in enumerate(zip(lists, sums, strict=True)):
        scores, paths = zip(*with_scores(whole_history, batch, example), strict=True)
        assert tuple(best[example]) == paths[0]
        assert listed(ranked.paths) == list(paths[:5])
        assert ranked.scores == pytest.approx(scores[:5])
        assert posterior.log_partition == pytest.approx(logsumexp(scores))


@pytest.mark.parametrize("beam", [1, 3, "exact"])
@pytest.mark.parametrize("options", [{}, {"sharpness": 2.0}, {"loss_weight": 4.0}], ids=str)
def test_a_scorer_in_python_finds_what_its_compiled_twin_does(batch, beam, options, monkeypatch):
    monkeypatch.setattr(stepwise, "_HYPOTHESES_AT_ONCE", 8)  # So that searchers are used again.
    weights = random_weights(batch.layout)
    ours, theirs = (
        list(n_best(batch, each, beam, 3, **options)) for each in (InPython(weights), weights)
    )
    for one, other in zip(ours, theirs, strict=True):
        assert listed(one.paths) == listed(other.paths)
        assert one.scores == pytest.approx(other.scores)
        assert one.paths.losses == pytest.approx(other.paths.losses)
    ours, theirs = (decode(batch, each, beam, **options) for each in (InPython(weights), weights))
    assert listed(ours) == listed(theirs)


def test_confidences_of_a_function(batch):
    greedy = decode(batch, whole_history, 1)
    for example, ranked in enumerate(predictions(batch, whole_history, greedy, "exhaustive", 2)):
        scores = {path: score for score, path in with_scores(whole_history, batch, example)}
        assert ranked[0].score == pytest.approx(scores[tuple(greedy[example])])
        assert np.log(ranked[0].probability) == pytest.approx(
            ranked[0].score - logsumexp(list(scores.values()))
        )


def test_a_scorer_is_called_once_per_step_for_all_examples_and_hypotheses():
    X, Y = (part[:60] for part in Chunking().sample_data("train"))
    batch = Batch.for_training(Chunking(), X, Y)
    for beam in (1, 8):
        scorer = InPython(random_weights(batch.layout))
        decode(batch, scorer, beam)
        assert scorer.n_calls == max(map(len, X))


def test_a_function_is_a_policy_too(batch):
    paths = roll_out(batch, GreedyPolicy(by=FunctionScorer(whole_history, batch.X)))
    assert listed(paths) == [listed(each.paths)[0] for each in n_best(batch, whole_history, 1, 1)]


def test_a_long_query_is_not_sorted_for_a_scorer_that_sees_the_past(monkeypatch):
    monkeypatch.setattr("sp2rl.rollouts.following._LONG_EPISODE", 2)
    batch = Batch.for_training(Ranking(), [np.arange(10.0).reshape(5, 2)], [[0, 1, 2, 0, 1]])

    def from_both_ends(x, taken, actions):
        return [action * (-1) ** len(taken) for action in actions]

    assert listed(decode(batch, from_both_ends, 1)) == [(4, 0, 3, 1, 2)]


@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (lambda x, taken, actions: 1.0, "a number for each of the"),
        (
            lambda x, taken, actions: [np.nan if taken else 0 for _ in actions],
            "NaN.* step 1 of example 0",
        ),
        (type("Short", (Scorer,), {"scores": lambda *_: [0.0]})(), r"shape \(1,\)"),
        ("weights", "expected weights, a Scorer or a function"),
    ],
)
def test_bad_scores_are_refused(scorer, message, beam):
    with pytest.raises(InputError, match=message):
        decode(SPACES["words and spans, F"](), scorer, beam)


def test_decisions_know_their_example_and_state(batch):
    paths = roll_out(batch, RandomPolicy(), seeds=np.arange(len(batch)))
    halves = (paths.take(slice(2)), paths.take(slice(2, None)))
    every = join_decisions(visits.decisions for half in halves for visits in record(batch, half))
    expected = [
        (i, path[:step]) for i, path in enumerate(listed(paths)) for step in range(len(path))
    ]
    some = np.arange(every.size())[::-2]
    origins = take_states(every, some).origins
    assert list(zip(origins.examples, listed(origins.paths()), strict=True)) == expected[::-2]
    rebuilt = paused_after(batch, origins.paths(), np.zeros(len(some), int))
    ((_, again),) = observe(batch, batch.problem(), rebuilt.states, origins)
    assert (again.state_matrix() != every.state_matrix()[some]).nnz == 0


def test_a_mixture_scores_by_the_mean_of_its_components(batch):
    one, other = random_weights(batch.layout, 1), random_weights(batch.layout, 2)
    (visits,) = record(batch, roll_out(batch, RandomPolicy()))
    expected = 0.75 * one.scores(visits.decisions) + 0.25 * other.scores(visits.decisions)
    for second in (other, InPython(other)):
        scorer = mixed(LinearPolicy(weights=one), GreedyPolicy(by=second), 0.25).scorer(
            batch.layout
        )
        assert scorer.scores(visits.decisions) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"classifier": HistGradientBoostingClassifier(max_iter=15)},
        {"classifier": HistGradientBoostingClassifier(max_iter=15), "reduction": "filter_tree"},
        {"classifier": HistGradientBoostingRegressor(max_iter=5), "reduction": "regression"},
    ],
    ids=["all pairs", "knock-out", "regression"],
)
def test_boosted_trees_decode_with_a_beam_and_give_n_best_lists(settings, tmp_path):
    rng = np.random.default_rng(0)
    X = list(rng.normal(size=(130, 4, 2)))
    Y = [[["same", "left", "right"][int(a * b < 0) * (1 + int(a > 0))] for a, b in x] for x in X]
    model = sp2rl.SequentialClassifier(Tagging(), **settings).fit(X[:120], Y[:120])
    assert model.score(X[:120], Y[:120], beam=4) > -0.2

    X = X[120:]
    batch = Batch.of(model.task_, X)
    scorer = model.policy_.scorer(batch.layout)
    assert scorer.compiled(batch.layout) is None
    assert listed(decode(batch, scorer, 1)) == listed(model.decode(batch))
    lists = model.predict_n_best(X, 4, "exhaustive")
    assert [ranked[0].output for ranked in lists] == model.predict(X, beam=81)

    every = [path.actions for path in enumerate_paths(batch, random_weights(batch.layout), 0)]
    paths = Paths.from_lists(np.zeros(81, int), np.int32(every), np.zeros(81))
    (visits,) = record(batch, paths)
    steps = log_softmax(model.sharpness * scorer.scores(visits.decisions).reshape(-1, 3), axis=1)
    totals = steps.ravel()[visits.taken].reshape(81, 4).sum(axis=1)
    assert [each.score for each in lists[0]] == pytest.approx(np.sort(totals)[:-5:-1])

    if "reduction" not in settings:
        model.save(tmp_path / "trees")
        assert sp2rl.load(tmp_path / "trees").predict(X, beam=4) == model.predict(X, beam=4)


def test_the_votes_of_a_forest_count_as_log_odds():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    forest = RandomForestClassifier(20, min_samples_leaf=10)
    model = sp2rl.SequentialClassifier(Multiclass(), classifier=forest).fit(X, X[:, 0] > 0)
    batch = Batch.of(model.task_, X)
    (visits,) = record(batch, model.decode(batch))
    policy, firsts = model.policy_, visits.decisions.starts[:-1]
    pairs = policy.inputs.matrix(SlotFeatures(visits.decisions), firsts, firsts + 1)
    chances = policy.members[0].predict_proba(pairs)[:, 1].clip(0.01, 0.99)
    scores = policy.scores(visits.decisions).reshape(-1, 2)
    assert softmax(model.sharpness * scores, axis=1)[:, 0] == pytest.approx(chances, abs=1e-5)


def test_outputs_that_differ_deep_inside_a_large_array_are_told_apart():
    one, other = np.zeros((2, 5000))
    other[2500] = 1
    assert (
        output_key({"mask": one}) == output_key({"mask": one.copy()}) != output_key({"mask": other})
    )
