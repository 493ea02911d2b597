"""Real values of any size or offset, in every form of token and in tasks in plain Python."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import sp2rl
from sp2rl import CPI, CRF
from sp2rl.features.quantities import as_number
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking, Tagging

SHARES = np.random.default_rng(0).random((300, 5, 2))
LABELS = np.where(SHARES[..., 0] > 0.4, "high", "low").tolist()
START = datetime(2024, 3, 1)
SIZES = {
    "large": lambda u: 1e60 * u,
    "tiny": lambda u: 1e-9 * u,
    "seconds": lambda u: 1.7e9 + 100 * u,
    "negative": lambda u: -5000 - u,
    "position": lambda u: int(60 * u),
    "counts": lambda u: round(np.exp(3 + 3 * NormalDist().inv_cdf(u))),
    "outliers": lambda u: 1e12 if u > 0.997 else u,
    "missing times": lambda u: 0 if u < 0.2 else 1.7e9 + 100 * u,
    "sentinel": lambda u: -1 if u < 0.1 else 1.7e9 + 100 * u,
    "datetime": lambda u: START + timedelta(hours=u),
    "date": lambda u: START.date() + timedelta(days=int(300 * u)),
    "duration": lambda u: timedelta(days=3 * u),
}
FORMS = {
    "dictionary": lambda x: [{"w": "a", "u": u, "v": v} for u, v in x],
    "nested": lambda x: [{"in": {"u": u, "v": v}} for u, v in x],
    "listed": lambda x: [{"v": [u, v]} for u, v in x],
    "after a gap": lambda x: [{"v": [v if v % 2 > 1 else None, u]} for u, v in x],
    "tuple in a dictionary": lambda x: [{"v": (u, v)} for u, v in x],
    "array in a dictionary": lambda x: [{"v": np.array(pair)} for pair in x],
    "beside strings": lambda x: [["w=a", u, v] for u, v in x],
    "columns": lambda x: [("a", u, v) for u, v in x],
    "number first": lambda x: [(u, "a", v) for u, v in x],
    "columns of text": lambda x: [("a", f"{u:.3f}", f"{v:.3f}") for u, v in x],
    "columns of amounts": lambda x: [("a", f"${u:.2f}", f"{v:.1f}%") for u, v in x],
    "vector in a tuple": lambda x: [("a", np.array(pair)) for pair in x],
    "frame": lambda x: pd.DataFrame(x).assign(word="a")[["word", 0, 1]],
    "dense": np.array,
    "sparse": lambda x: sparse.csr_array(np.array(x)),
}


def inputs(size, form):
    value = SIZES[size]
    return [FORMS[form]([(value(u), value(v)) for u, v in x]) for x in SHARES.tolist()]


def accuracy(learner, X, Y=LABELS):
    return np.mean(np.array(learner.fit(X[:200], Y[:200]).predict(X[200:])) == Y[200:])


@pytest.mark.parametrize("form", ["dictionary", "columns"])
@pytest.mark.parametrize("size", SIZES)
def test_a_threshold_on_a_value_of_any_size_is_learned(size, form):
    assert accuracy(CRF(Tagging()), inputs(size, form)) > 0.95


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_token_holds_times_and_so_does_its_model_file(form, tmp_path):
    X, model = inputs("seconds", form), CRF(Tagging())
    assert accuracy(model, X) > 0.95
    model.save(tmp_path / "model")
    assert sp2rl.load(tmp_path / "model").predict(X) == model.predict(X)
    assert model.predict([]) == []
    assert [model.predict([x])[0] for x in X[:20]] == model.predict(X)[:20]


@pytest.mark.parametrize("name", ["CPI", "DAgger", "SSVM", "StructuredPA", "StructuredPerceptron"])
def test_every_kind_of_learner_takes_times(name):
    assert accuracy(getattr(sp2rl, name)(Tagging()), inputs("seconds", "dictionary")) > 0.95


@pytest.mark.parametrize(
    "extra", [lambda i, n: i, lambda i, n: 1e6 * (n % 7), lambda i, n: 1.7e9 + 60 * n]
)
def test_a_number_that_says_nothing_does_no_harm(extra):
    """The test data's times are all later than those in training."""

    def f1(number):
        (X, Y), (X_test, Y_test) = map(Chunking().sample_data, ["dev", "test"])
        tokens = [
            [{"word": word, "pos": pos, "n": number(i, n)} for i, (word, pos) in enumerate(x)]
            for n, x in enumerate(X + X_test)
        ]
        return CRF(Chunking()).fit(tokens[: len(X)], Y).evaluate(tokens[len(X) :], Y_test)["f1"]

    assert f1(extra) > f1(lambda i, n: 0) - 0.02


def test_one_long_sequence_does_not_set_the_scale_of_lengths():
    X = [[{"size": size}] * size for size in [*range(5, 45)] * 20 + [2000]]
    rows = Batch.for_training(Tagging(), X, [["x"] * len(x) for x in X]).inputs.rows
    sizes = rows.values[rows.ids == 0]
    assert sizes[-1] == sizes.max() < 2 * np.median(sizes)


@pytest.mark.parametrize("token", [lambda n: ("a", n), lambda n: {"ids": [n]}])
def test_integers_in_a_tuple_or_a_list_may_be_ids(token):
    ids = (SHARES[..., 0] * 30).astype(int)
    X = [list(map(token, x)) for x in ids.tolist()]
    assert accuracy(CRF(Tagging()), X, (ids % 3).tolist()) == 1


def test_ids_that_pandas_made_floats_are_the_same_ids():
    ids = (SHARES[..., 0] * 30).astype(int)
    model = CRF(Tagging()).fit([[("a", n) for n in x] for x in ids.tolist()], (ids % 3).tolist())
    assert model.predict([[("a", float(n)) for n in x] for x in ids]) == (ids % 3).tolist()


def test_a_column_of_integers_is_a_pos_only_if_it_goes_with_the_word():
    X, Y = Chunking().sample_data("dev")
    codes = {pos: code for code, pos in enumerate(sorted({pos for x in X for _, pos in x}))}

    def templates(cell):
        tokens = [[(word, cell(i, pos)) for i, (word, pos) in enumerate(x)] for x in X]
        return Batch.for_training(Chunking(), tokens, Y).task.features_.templates_

    assert templates(lambda i, pos: codes[pos]) == templates(lambda i, pos: pos)
    assert "pos[0]" not in templates(lambda i, pos: i)


def test_a_cell_without_a_number_is_a_feature_of_its_own():
    X = [[("a", None if v < 0.2 else 1000 + u) for u, v in x] for x in SHARES.tolist()]
    assert (
        accuracy(CRF(Tagging()), X, np.where(SHARES[..., 1] < 0.2, "gap", LABELS).tolist()) > 0.95
    )


def test_indicators_stay_as_they_are():
    X = [[{"w": "a", "up": True, "low": False, "bias": 1.0}, {"w": "b", "up": False}]]
    rows = Batch.for_training(Tagging(), X, [["x", "y"]]).inputs.rows
    assert np.diff(rows.starts).tolist() == [4, 2] and not len(rows.values)


@pytest.mark.parametrize(
    "value",
    [
        datetime(1970, 1, 2),
        datetime(1970, 1, 2, tzinfo=UTC),
        datetime(1970, 1, 2, 3, tzinfo=timezone(timedelta(hours=3))),
        date(1970, 1, 2),
        timedelta(days=1),
        pd.Timestamp("1970-01-02"),
        np.datetime64("1970-01-02"),
        np.timedelta64(24, "h"),
        Decimal(86400),
    ],
    ids=repr,
)
def test_times_are_seconds(value):
    assert as_number(value) == 86400


def test_a_missing_value_is_named():
    with pytest.raises(sp2rl.InputError, match="example 1, token 1: the feature 'at' is NaN"):
        CRF(Tagging()).fit([[{"at": START}], [{}, {"at": pd.NaT}]], [["x"], ["x", "y"]])


class Labelling(sp2rl.Task):
    def actions(self, x, state):
        return ["high", "low"]

    def done(self, x, state):
        return len(state) == len(x)

    def features(self, x, state):
        return x[len(state)]

    def loss(self, y, output):
        return sum(a != b for a, b in zip(y, output, strict=False))

    def oracle(self, x, state, y):
        return self.loss(y, state)


class Picking(sp2rl.Task):
    def actions(self, x, state):
        return range(len(x))

    def done(self, x, state):
        return len(state) == 1

    def action_features(self, x, state, action):
        return x[action]

    def loss(self, y, output):
        return y != output


@pytest.mark.parametrize(
    ("size", "form"),
    [
        *((size, "dictionary") for size in ("large", "tiny", "counts", "sentinel", "datetime")),
        *(("seconds", form) for form in ("tuple in a dictionary", "columns", "dense")),
    ],
)
def test_a_task_in_python_takes_values_of_any_size(size, form, tmp_path):
    X, model = inputs(size, form), CPI(Labelling(), max_iter=2)
    assert accuracy(model, X) > 0.95
    model.save(tmp_path / "model")
    assert sp2rl.load(tmp_path / "model", [Labelling]).predict(X[:20]) == model.predict(X[:20])


@pytest.mark.parametrize("learner", [CPI, sp2rl.SSVM])
def test_the_latest_candidate_is_picked_also_on_a_later_day(learner):
    def candidates(start):
        return [[{"at": start + 100 * u, "noise": 1e6 * v} for u, v in x] for x in SHARES.tolist()]

    Y = [[place] for place in SHARES[..., 0].argmax(axis=1).tolist()]
    model = learner(Picking()).fit(candidates(1.7e9), Y)
    assert model.score(candidates(1.7e9 + 86400), Y) > -0.1


def test_long_vectors_are_not_drowned_by_the_tags_before_them():
    rng = np.random.default_rng(0)
    centres, labels = rng.normal(size=(40, 1500)), rng.integers(40, size=(60, 10))
    X = [centres[y] + 3 * rng.normal(size=(10, 1500)) for y in labels]
    predicted = sp2rl.CPI(Tagging()).fit(X[:30], labels[:30]).predict(X[30:])
    assert np.mean(np.array(predicted) == labels[30:]) > 0.92
