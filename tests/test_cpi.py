"""CPI and the plain classifier, as scikit-learn style estimators."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

import sp2rl
from sp2rl import CPI, InputError, SequentialClassifier
from sp2rl.learners.search.collecting import Collector
from sp2rl.learners.search.cpi import guaranteed_alpha
from sp2rl.learners.search.shrinking import ShrinkingCollector
from sp2rl.learners.splits import Split
from sp2rl.policies import Mixture, OraclePolicy, RandomPolicy
from sp2rl.reductions import WAP
from sp2rl.rollouts.following import roll_out
from sp2rl.scorers.decision_subsets import take_states
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking, Tagging

X, Y = (part[:400] for part in Chunking().sample_data("train"))
TEST = Chunking().sample_data("dev")


@pytest.fixture(scope="module")
def model():
    return CPI(Chunking()).fit(X, Y)


def test_it_learns_and_keeps_a_history(model):
    assert model.evaluate(*TEST)["f1"] > 0.85
    first, last = model.history_[0], model.history_[-1]
    assert first["advantage"] > 10 * abs(last["advantage"])
    assert last["loss"] < first["loss"]
    assert len(model.history_) < 10
    assert not model.task.fitted_attributes()


def test_markov_features_help(model):
    assert model.score(*TEST) > CPI(Chunking(history=0)).fit(X, Y).score(*TEST)


def test_the_plain_classifier_learns_but_ignores_the_loss():
    plain = [SequentialClassifier(Chunking(loss=loss)).fit(X, Y) for loss in ("weighted_f", "f1")]
    assert plain[0].evaluate(*TEST)["f1"] > 0.85
    assert plain[0].predict(TEST[0]) == plain[1].predict(TEST[0])
    assert CPI(Chunking(loss="f1")).fit(X, Y).predict(TEST[0]) != CPI(Chunking()).fit(X, Y).predict(
        TEST[0]
    )


@pytest.mark.parametrize("costing", [False, True])
@pytest.mark.parametrize("classifier", ["perceptron", "logistic", "winnow"])
def test_the_papers_algorithm_learns_with_each_compiled_classifier(classifier, costing):
    literal = {
        "restart": "uniform",
        "warm_start": False,
        "refit": False,
        "reduction": WAP(pairs="all"),
    }
    fitted = CPI(Chunking(), classifier=classifier, costing=costing, max_iter=3, **literal).fit(
        X, Y
    )
    assert fitted.evaluate(*TEST)["f1"] > 0.75
    assert (0 < fitted.history_[-1].get("costing_kept", 0) < 1) == costing


def test_restarts_begin_on_the_optimal_path_and_then_follow_the_policy():
    batch = Batch.for_training(Chunking(), X, Y)
    (visits,) = Collector(RandomPolicy(), restarts=True).collect(
        Split.whole(batch), np.random.default_rng(0)
    )
    restarts = visits.steps[np.searchsorted(visits.owners, np.arange(len(X)))]
    outputs = batch.outputs(visits.paths)
    assert all(
        y[:n] == Y[i][:n] for y, n, i in zip(outputs, restarts, visits.paths.examples, strict=True)
    )
    assert np.mean(restarts / visits.paths.lengths) == pytest.approx(0.46, abs=0.05)
    assert batch.losses(visits.paths).mean() > 0.3


def test_a_mixture_draws_by_share_and_ignores_the_batch():
    batch = Batch.for_training(Tagging(), *Tagging().sample_data("train"))
    policy = Mixture(shares=[0.7, 0.3], policies=[OraclePolicy(), RandomPolicy()])
    wrong = 0.3 * (1 - 1 / batch.layout.n_actions)
    assert batch.losses(roll_out(batch, policy)).mean() == pytest.approx(wrong, abs=0.02)

    mixture = CPI(Chunking(), alpha=0.5, max_iter=3).fit(X, Y)
    assert mixture.policy_.shares == [0.125, 0.125, 0.25, 0.5]
    together = mixture.predict(TEST[0])
    assert mixture.predict(TEST[0][::-1]) == together[::-1]
    assert [mixture.predict([x])[0] for x in TEST[0][:20]] == together[:20]


def test_the_theoretical_alpha():
    assert guaranteed_alpha(0.3, 2.0, 4) == pytest.approx(0.3 / 48)
    assert (guaranteed_alpha(-1, 1, 5), guaranteed_alpha(9, 1, 2), guaranteed_alpha(0, 1, 1)) == (
        0,
        1,
        1,
    )
    fitted = CPI(Chunking(), alpha="theory", max_iter=1).fit(X[:40], Y[:40])
    (row,) = fitted.history_
    assert row["alpha"] == pytest.approx(
        guaranteed_alpha(row["advantage"], 1, max(map(len, X[:40])))
    )
    assert 0 < row["alpha"] < 0.01


def test_the_seed_alone_decides_the_model():
    data = Chunking().sample_data("train")
    data = (data[0] * 2, data[1] * 2)  # Enough for several slices of work.
    weights = [
        CPI(Chunking(), max_iter=2, alpha=1, **options).fit(*data).policy_.weights.per_action
        for options in ({}, {"n_jobs": 2}, {"random_state": 1})
    ]
    assert np.array_equal(weights[0], weights[1])
    assert not np.array_equal(weights[0], weights[2])


def test_threads_change_neither_predictions_nor_messages(model):
    threaded = pickle.loads(pickle.dumps(model)).set_params(n_jobs=2)
    assert threaded.predict(TEST[0]) == model.predict(TEST[0])
    with pytest.raises(InputError, match="example 300, token 0"):
        threaded.predict([*TEST[0], [("one column",)]])


def test_threads_can_share_a_model(model):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, [TEST[0]] * 8)) == [model.predict(TEST[0])] * 8


def test_scikit_learns_tools_work(model):
    learner = CPI(Chunking(history=1), classifier=LogisticRegression(), max_iter=2)
    assert (
        repr(clone(learner))
        == "CPI(task=Chunking(history=1), classifier=LogisticRegression(), max_iter=2)"
    )
    assert learner.set_params(classifier__C=3, task__history=0).get_params()["classifier__C"] == 3
    assert pickle.loads(pickle.dumps(model)).predict(TEST[0]) == model.predict(TEST[0])
    assert (cross_val_score(CPI(Chunking()), X, Y, cv=2) > -0.2).all()
    search = GridSearchCV(CPI(Chunking()), {"task__templates": [["case[0]"], None]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"task__templates": None}


class Counting(ClassifierMixin, BaseEstimator):
    """Takes no weights, and counts its calls."""

    calls = 0

    def fit(self, X, y):
        self.inner_ = LogisticRegression().fit(X, y)
        return self

    def predict(self, X):
        Counting.calls += 1
        return self.inner_.predict(X)


def test_any_classifier_plugs_in_and_is_called_once_per_step():
    fitted = CPI(
        Chunking(), classifier=Counting(), reduction=WAP(costing_rounds=1), max_iter=2
    ).fit(X[:100], Y[:100])
    assert "costing_kept" in fitted.history_[0]
    Counting.calls = 0
    assert fitted.evaluate(*TEST)["f1"] > 0.5
    assert Counting.calls <= max(map(len, TEST[0])) * len(fitted.policy_.components())


def test_a_users_loss_is_what_is_learned():
    def wary_of_np(gold, predicted):
        return sum(a != b for a, b in zip(gold, predicted, strict=True)) + 5 * predicted.count(
            "B-NP"
        )

    fitted = CPI(Chunking(loss=wary_of_np), max_iter=2).fit(X[:60], Y[:60])
    predictions = fitted.predict(TEST[0])
    assert sum(tags.count("B-NP") for tags in predictions) < 0.05 * sum(
        tags.count("B-NP") for tags in TEST[1]
    )
    assert fitted.score(*TEST) == pytest.approx(
        -np.mean(list(map(wary_of_np, TEST[1], predictions)))
    )


def test_odd_sentences_just_work(model):
    long = [token for x in X for token in x][:1238]
    sentences = [[], [("#", "#")], long, [("😀", "??")]]
    assert list(map(len, model.predict(sentences))) == [0, 1, 1238, 1]
    assert model.predict([]) == []
    assert model.score([[("x", "NN")]], [["I-NEW"]]) <= -0.5
    labels = [[], ["O"], [tag for y in Y for tag in y][:1238], ["I-VP"]]
    assert CPI(Chunking()).fit(sentences, labels).predict(sentences)[2:] == [labels[2], ["B-VP"]]


def test_one_class_and_integer_labels():
    assert CPI(Chunking()).fit([["a", "b"]], [["O", "O"]]).predict([["c"]]) == [["O"]]
    for classifier in ("pa", LogisticRegression(), "trees"):
        assert CPI(Tagging(), classifier=classifier).fit([["a", "b"]], [[7, 7]]).predict(
            [["c"]]
        ) == [[7]]
    assert CPI(Tagging()).fit(np.array([["a", "b"]]), np.array([[3, 5]])).predict([["a", "b"]]) == [
        [3, 5]
    ]


@pytest.mark.parametrize(
    ("learner", "data", "message"),
    [
        (CPI(Chunking()), (X, Y[:3]), "X has 400 examples but Y has 3"),
        (CPI(Chunking()), (X[:2], [Y[0], ["O"]]), "example 1 has .* tokens but 1 labels"),
        (CPI(Chunking()), ([], []), "no examples"),
        (CPI(Chunking()), ([[]], [[]]), "every training example is empty"),
        (CPI(Chunking()), (["He runs"], [["O", "O"]]), "example 0 must be a list of tokens"),
        (CPI(Chunking(loss="f-1")), (X, Y), "did you mean 'f1'"),
        (CPI(Chunking(keep=["np"])), (X, Y), "unknown span type 'np'"),
        (CPI(Chunking(history=-1)), (X, Y), "history must be a whole number"),
        (CPI(Chunking(loss=lambda gold, output: np.nan)), (X[:3], Y[:3]), "is nan"),
        (CPI(Chunking), (X, Y), "expected a task"),
        (CPI(Chunking(), alpha=2), (X, Y), "alpha must be"),
        (CPI(Chunking(), classifier="winow"), (X, Y), "did you mean 'winnow'"),
        (CPI(Chunking(), classifier=LogisticRegression), (X, Y), "fit and predict"),
        (CPI(Chunking(), costing=True, weighted=False), (X, Y), "needs weighted"),
    ],
)
def test_mistakes_get_one_clear_message(learner, data, message):
    with pytest.raises(InputError, match=message):
        learner.fit(*data)
    with pytest.raises(sp2rl.errors.NotFittedError):
        learner.predict(X)


def test_shrinking_leaves_out_exactly_the_states_that_are_right_by_the_margin(model):
    split = Split.whole(Batch.of(model.task_, *TEST))

    def visits(collector):
        (only,) = collector.collect(split, np.random.default_rng(0))
        return only

    every = visits(Collector(model.policy_))
    kept = visits(ShrinkingCollector(model.policy_, margin=1.0))
    decisions = every.decisions
    scores = np.split(model.policy_.weights.scores(decisions), decisions.starts[1:-1])
    leads = np.array([np.diff(np.sort(each)[-2:])[0] for each in scores])
    confident, wrong = leads > 1, decisions.costs[every.taken] > 0
    assert (confident & wrong).any() and (confident & ~wrong).any()
    expected = take_states(decisions, np.flatnonzero(~confident | wrong))
    assert kept.steps.tolist() == every.steps[~confident | wrong].tolist()
    assert kept.decisions.costs.tolist() == expected.costs.tolist()
    assert (kept.decisions.state_matrix() != expected.state_matrix()).nnz == 0


@pytest.mark.parametrize(("templates", "shrinks"), [(None, True), (["pos[0]", "pos[1]"], False)])
def test_only_a_model_with_many_weights_shrinks(templates, shrinks):
    """One with few cannot separate the data, and the hard states alone would mislead it."""
    data = [part * 4 for part in Chunking().sample_data("train")]
    task = Chunking(templates=templates)
    plain, default = (CPI(task, shrink=each).fit(*data, TEST) for each in (False, True))
    assert (default.history_ != plain.history_) == shrinks
    assert default.score(*TEST) > 1.1 * plain.score(*TEST)
