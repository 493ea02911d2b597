"""Training that goes on from a model learns new labels, words and features, and forgets none."""

import pickle

import numpy as np
import pytest
from test_token_numbers import LABELS, SHARES, Labelling

import sp2rl
from sp2rl import CRF, SSVM, InputError
from sp2rl.policies import LinearPolicy
from sp2rl.scorers.linear.weights import grown_weights
from sp2rl.search.batch import Batch
from sp2rl.search.python.setups import joined
from sp2rl.tasks import Chunking, Tagging
from sp2rl.tasks.common.sequence import SequenceTask

OLD = [["Ann", "sleeps"], ["see", "Ann"]] * 5, [["B-PER", "O"], ["O", "B-PER"]] * 5
NEW = [["aspirin", "works"], ["in", "Rome"]] * 25, [["B-DRUG", "O"], ["O", "B-CITY"]] * 25
TOKENS = {
    "words": lambda w: w,
    "columns": lambda w: (w, "short" if len(w) < 5 else "long", 1e9 + ord(w[1]) + 0.5),
    "dictionaries": lambda w: {"w": w, f"size {w[0]}": 1e9 + len(w)},
    "vectors": lambda w: 1e6 * np.eye(128)[ord(w[1]) + len(w)],
}


class Learning(Labelling):
    def setup(self, X, Y):
        self.labels_ = sorted({label for y in Y for label in y})

    def actions(self, x, state):
        return self.labels_

    def features(self, x, state):
        return x[len(state)] | {"last": state[-1:]}


def tokens(form, part):
    return [list(map(TOKENS[form], x)) for x in part[0]], part[1]


def scores(model, X):
    """The score of each output that the old labels can make."""
    return [
        {str(p.output): p.score for p in best} for best in model.predict_n_best(X, 99, "exhaustive")
    ]


CASES = [
    *((Chunking(), form) for form in TOKENS),
    (Chunking(tags_alone=False), "words"),
    (Tagging(history=0), "words"),
    (Learning(), "dictionaries"),
]


@pytest.mark.parametrize(("task", "form"), CASES, ids=str)
def test_new_labels_and_words_are_learned(task, form, tmp_path):
    old, new = tokens(form, OLD), tokens(form, NEW)
    origin = SSVM(task).fit(*old)
    before = pickle.dumps(origin.task_.fitted_attributes())
    SSVM(task, init=origin).fit(*new).save(tmp_path / "model")
    assert sp2rl.load(tmp_path / "model", [Learning]).predict(new[0]) == new[1]
    assert pickle.dumps(origin.task_.fitted_attributes()) == before
    assert origin.predict(old[0]) == old[1]


@pytest.mark.parametrize(("task", "form"), CASES, ids=str)
def test_before_any_update_old_inputs_score_as_they_did(task, form):
    X, Y = tokens(form, OLD)
    model = SSVM(task).fit(X, Y)
    expected = scores(model, X[:2])
    batch, growth = Batch.extending(model.task_, *tokens(form, NEW))
    model.policy_ = LinearPolicy(weights=grown_weights(model.policy_.weights, growth, batch.layout))
    model.task_ = batch.task
    for old, new in zip(expected, scores(model, X[:2]), strict=True):
        assert any(old.values()) and len(new) > len(old)
        assert {output: new[output] for output in old} == pytest.approx(old, abs=1e-5)


def test_the_order_of_many_new_labels_is_learned_after_a_tiny_model():
    X, Y = [["a"] * 30] * 20, [list(range(30))] * 20
    model = CRF(Tagging(), warm_start=True).fit([["a"]] * 2, [[0]] * 2)
    assert model.fit(X, Y).predict(X[:1]) == Y[:1]


@pytest.mark.parametrize("task", [Tagging(), Labelling()], ids=repr)
def test_a_feature_that_was_always_zero_is_scaled_once_it_has_values(task):
    origin = SSVM(task).fit([[{"w": "a", "at": 0}, {"w": "b", "at": 0}]], [["high", "low"]])
    X = [[{"w": "c", "at": 1.7e9 + u} for u, _ in x] for x in SHARES.tolist()]
    model = SSVM(task, init=origin, max_iter=3).fit(X[:100], LABELS[:100])
    assert np.mean(np.array(model.predict(X[:100])) == LABELS[:100]) > 0.95


def test_new_features_fill_the_weight_budget_and_no_more(monkeypatch):
    monkeypatch.setattr("sp2rl.features.text.sequences.WEIGHT_BUDGET", 40_000)
    X, Y = Chunking().sample_data("dev")
    small = Batch.for_training(Chunking(), X[:2], Y[:2])
    layout = Batch.extending(small.task, X, Y)[0].layout
    assert layout.n_features == 40_000 // (layout.n_actions + 7) > small.layout.n_features


def test_new_keys_and_tags_are_then_expected_too():
    for old, new in [({"w": "a"}, {"W": "b"}), (("x", "A"), ("x", "B"))]:
        origin = SSVM(Tagging()).fit([[old]], [["high"]])
        model = SSVM(Tagging(), init=origin).fit([[new], [old]] * 9, [["low"], ["high"]] * 9)
        assert model.predict([[old], [new]]) == [["high"], ["low"]]


def test_a_sequence_task_that_cannot_add_labels_says_so():
    class Fixed(Tagging):
        extend_labels = SequenceTask.extend_labels

    origin = SSVM(Fixed()).fit(*OLD)
    assert SSVM(Fixed(), init=origin).fit(NEW[0], OLD[1] * 5).predict(NEW[0]) == OLD[1] * 5
    with pytest.raises(InputError, match=r"lacks the label 'B-CITY'.*no extend_labels"):
        SSVM(Fixed(), init=origin).fit(*NEW)


def test_a_table_from_setup_needs_the_tasks_own_way_to_grow():
    class Numbering(Learning):
        def setup(self, X, Y):
            self.labels_ = {}
            Growing.extend_setup(self, X, Y)

    class Growing(Numbering):
        def extend_setup(self, X, Y):
            for label in (label for y in Y for label in y):
                self.labels_.setdefault(label, len(self.labels_))

    old, new = tokens("dictionaries", OLD), tokens("dictionaries", NEW)
    with pytest.raises(InputError, match=r"self\.labels_.*extend_setup"):
        SSVM(Numbering(), init=SSVM(Numbering()).fit(*old)).fit(*new)
    origin = SSVM(Growing()).fit(*old)
    assert SSVM(Growing(), init=origin).fit(*new).predict(new[0]) == new[1]
    assert len(origin.task_.labels_) == 2


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"a"}, {"b"}, {"a", "b"}),
        (("b", "c"), ("a", "c"), ("b", "c", "a")),
        ([0, 2], [1, 2], [0, 2, 1]),
        ([0.5, 2.0], [0.7, 3.0], [0.5, 2.0]),
        ({"a": 9, "b": 1}, {"a": 1, "b": 0}, {"a": 9, "b": 1}),
    ],
)
def test_labels_are_joined_and_statistics_stay(old, new, expected):
    assert joined(old, new) == expected
