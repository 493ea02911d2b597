"""Numbers of any size, offset, skew and type in the tasks on vectors, and input that is refused."""

import tracemalloc
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.preprocessing import StandardScaler

import sp2rl
from sp2rl import InputError
from sp2rl.features.items import SparseRow, split_rows
from sp2rl.features.summary import moments, summarise
from sp2rl.features.tables.quantiles import learn_quantiles, with_quantiles
from sp2rl.features.tables.schema import Schema
from sp2rl.features.tables.vectors import VectorFeatures
from sp2rl.search.batch import Batch
from sp2rl.tasks import OCR, Multiclass, Multilabel, Ranking, Segmentation, VowelDuration

RNG = np.random.default_rng(0)
U, V = RNG.random((2, 900))
Z, NOISE = RNG.normal(size=(2, 900))
HIGH = (U > 0.5).astype(int)
MOVES = [(1.7e9, 60), (20240301, 3), (0, 1e-30), (0, 1e40), (-1e200, 1e195), (0, 1e-200)]


def accuracy(X, Y=HIGH):
    model = sp2rl.CPI(Multiclass()).fit(X[:600], Y[:600])
    return np.mean(model.predict(X[600:]) == Y[600:])


def features_of(X):
    features = VectorFeatures(landmarks=0)
    return features.prepare(list(split_rows(X))).to_scipy(features.n_features).toarray()


FORMS = {
    "array": lambda table: table,
    "lists": np.ndarray.tolist,
    "scipy": sparse.csr_array,
    "indices": lambda table: [SparseRow(np.array([3, 9]), row) for row in table],
    "dictionaries": lambda table: [{"x": x, "noise": noise} for x, noise in table.tolist()],
    "text": lambda table: [[repr(x), repr(noise)] for x, noise in table.tolist()],
    "text in dictionaries": lambda table: [{"x": repr(x), "y": y} for x, y in table.tolist()],
}


@pytest.mark.parametrize(("offset", "size"), MOVES)
@pytest.mark.parametrize("form", FORMS)
def test_any_size_and_offset_is_standardised(form, offset, size):
    found = features_of(FORMS[form](np.c_[offset + size * U, NOISE]))[:, 0]
    assert found / found.std() == pytest.approx(stats.zscore(U), abs=1e-5)


def test_moments_agree_with_numpy():
    table = np.c_[U, Z * (V < 0.3), 5 + 0 * U, 0 * U]
    summary = summarise(Schema().prepare(list(table)), 4)
    assert summary.full_deviations == pytest.approx(table.std(axis=0))
    assert summary.shares * summary.means == pytest.approx(table.mean(axis=0))
    np.testing.assert_allclose(moments(table), [table.mean(axis=0), table.std(axis=0)])


def test_quantiles_follow_the_ranks_of_a_skewed_column_only():
    (rows,) = Schema().prepare(list(np.c_[U, np.exp(3 * Z), HIGH + NOISE / 100]))
    quantiles = learn_quantiles([rows], summarise([rows], 3), np.ones(3, bool))
    assert quantiles.columns.tolist() == [1]
    found = with_quantiles(rows, quantiles, 3).to_scipy(4).toarray()[:, 3]
    assert found - found.min() == pytest.approx(stats.rankdata(Z) / len(Z), abs=0.07)


START = datetime(2024, 3, 1)
SECONDS = np.rint(U * 86400).astype(int)
STAMPS = [START + timedelta(seconds=each) for each in SECONDS.tolist()]
TIMES = {
    "datetime64": np.array(STAMPS, "M8[ns]")[:, None],
    "timedelta64": SECONDS.astype("m8[s]")[:, None],
    "int64": np.array(STAMPS, "M8[ns]").astype(np.int64)[:, None],
    "frame": pd.DataFrame({"when": STAMPS, "noise": NOISE, "kind": "a"}),
    "zoned": pd.DataFrame({"when": pd.to_datetime(STAMPS).tz_localize("Asia/Tokyo")}),
    "ISO text": pd.DataFrame({"when": list(map(str, STAMPS)), "noise": NOISE}),
    "datetimes": [[stamp.replace(tzinfo=UTC), 1] for stamp in STAMPS],
    "dates": [[date(1900, 1, 1) + timedelta(days=each), "a"] for each in SECONDS.tolist()],
    "times": [[stamp.time()] for stamp in STAMPS],
    "scalars": [[np.datetime64(stamp, "ns"), np.timedelta64(1, "D"), 2] for stamp in STAMPS],
    "decimals": [[Decimal(each)] for each in SECONDS.tolist()],
    "dictionaries": [{"when": stamp} for stamp in STAMPS],
}


@pytest.mark.parametrize("kind", TIMES)
def test_times_and_dates_are_numbers(kind):
    found = features_of(TIMES[kind])[:, 0]
    assert found / found.std() == pytest.approx(stats.zscore(SECONDS), abs=1e-5)


def test_the_unit_of_a_time_may_change_after_training():
    model = sp2rl.CPI(Multiclass()).fit(TIMES["datetime64"], HIGH)
    for X in (TIMES["datetime64"].astype("M8[s]"), [[stamp] for stamp in STAMPS]):
        assert model.predict(X) == model.predict(TIMES["datetime64"])


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_an_offset_among_zeros(share):
    X = np.c_[(1.7e9 + 3600 * U) * (share > V), NOISE]
    assert accuracy(sparse.csr_array(X), HIGH * (share > V)) > 0.97


SKEWED = {
    "log-normal": (np.exp(2 * Z), Z > 0),
    "Pareto": (1 / U, HIGH),
    "outliers": (np.where(V < 0.01, 1e9, Z), Z > 0),
    "sparse": (np.exp(2 * Z) * (V < 0.5), (Z > 0) & (V < 0.5)),
    "summed": (np.exp(1.5 * Z) * (V < 0.6), np.exp(1.5 * Z) * (V < 0.6) + 2 * NOISE > 1),
}


@pytest.mark.parametrize("kind", SKEWED)
def test_a_skewed_column_does_as_well_as_under_a_standard_scaler(kind):
    X, Y = np.c_[SKEWED[kind][0], NOISE], SKEWED[kind][1].astype(int)
    assert accuracy(X, Y) > max(0.96, accuracy(StandardScaler().fit_transform(X), Y) - 0.015)


def test_columns_that_are_normalised_by_group_get_no_quantiles():
    table = np.exp(2 * np.random.default_rng(0).normal(size=(60, 10, 20)))
    for axes, has_quantiles in ((1, False), ((0, 1), True)):
        features = VectorFeatures(landmarks=0)
        features.prepare(list((table / table.max(axis=axes, keepdims=True)).reshape(-1, 20)))
        assert features.n_columns == 20 + 20 * has_quantiles


def test_a_value_far_beyond_the_training_data_is_scored():
    model = sp2rl.CPI(Multiclass()).fit(U[:, None] * 1e-30, HIGH)
    assert model.predict([[1e40], [-1e40]]) == [1, 0]


@pytest.mark.parametrize(("offset", "size"), [(1.7e9, 1), (0, 1e-200), (0, 1e200)])
@pytest.mark.parametrize("kind", [Multilabel, Ranking, OCR, VowelDuration, Segmentation])
def test_every_task_takes_any_size_and_offset(kind, offset, size):
    (X, Y), rng = kind().sample_data("dev"), np.random.default_rng(0)
    X = [np.asarray(x) + rng.normal(0, 0.01, np.shape(x)) for x in X]
    scores = [
        sp2rl.CPI(kind()).fit(each[::2], Y[::2]).score(each, Y)
        for each in (X, [offset + size * x for x in X])
    ]
    assert scores[1] == pytest.approx(scores[0], rel=0.1, abs=0.01)


def test_a_faint_channel_of_an_image_counts():
    rng = np.random.default_rng(0)
    Y = list(rng.integers(2, size=(12, 8, 8)))
    X = [np.dstack([rng.normal(0, 1e6, y.shape), y + rng.normal(0, 0.1, y.shape)]) for y in Y]
    assert sp2rl.CPI(Segmentation()).fit(X[:8], Y[:8]).evaluate(X[8:], Y[8:])["accuracy"] > 0.95


def test_the_channels_of_a_signal_are_matched_by_name():
    X, Y = VowelDuration().sample_data("dev")
    frames = [pd.DataFrame(x, columns=list("abcdef")) for x in X]
    model = sp2rl.CPI(VowelDuration()).fit(frames, Y)
    assert model.predict([frame.iloc[:, ::-1] for frame in frames]) == model.predict(X)
    with pytest.raises(InputError, match="shares no column"):
        model.predict([frames[0].add_prefix("channel ")])


@pytest.mark.parametrize(
    "spelling",
    [
        "{:.3f}%",
        "${:.2f}",
        "{:,.2f}",
        "{:.1f} kg",
        "3/4/20{:02.0f}",
        "May 3, 19{:02.0f}",
        "USD {:.2f}",
        "USD {:.0f}",
        "R$ {:.2f}",
        "{:.2f} miles",
        "1h {:.0f}m",
        "Wed Jan 01 00:00:00 +0000 19{:02.0f}",
        "3. März 19{:02.0f}",
    ],
)
@pytest.mark.parametrize("form", [pd.DataFrame, list])
def test_amounts_as_text_are_refused_by_column(form, spelling):
    X = form([{"price": spelling.format(u * (9000 if ":," in spelling else 90))} for u in U])
    with pytest.raises(InputError, match=r"'price' holds amounts .* text_columns=\['price'\]"):
        Batch.for_training(Multiclass(), X, HIGH)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NaT, "n/a", ""])
def test_a_missing_number_is_refused(gap):
    for cells in (list(map(str, U[:9])), STAMPS[:9]):
        with pytest.raises(InputError, match="row 0, column 0, is NaN, missing"):
            Batch.for_training(Multiclass(), [[cell, 1] for cell in [gap, *cells]], HIGH[:10])


@pytest.mark.parametrize(
    "column",
    [
        ["2", "4", "5more"],
        ["1st", "2nd", None],
        ["02134", "10001", "94110"],
        pd.Categorical(list("123")),
        pd.cut([1, 5, 9], 3),
    ],
)
def test_codes_stay_categories(column):
    task = Batch.for_training(Multiclass(), pd.DataFrame({"code": column}), [0, 1, 0]).task
    assert list(map(len, task.schema.categories_)) == [3]


@pytest.mark.parametrize("form", [pd.DataFrame, list])
def test_an_id_column_changes_no_prediction(form):
    rows = [{"x": u, "noise": z} for u, z in zip(U.tolist(), Z.tolist(), strict=True)]
    named = [{"id": f"row{place}", **row} for place, row in enumerate(rows)]
    one, other = (
        sp2rl.CPI(Multiclass()).fit(form(X[:600]), HIGH[:600]).predict(form(X[600:]))
        for X in (rows, named)
    )
    assert np.mean(np.equal(one, other)) > 0.99


def test_many_categories_take_no_quadratic_memory():
    X = [[f"user{place // 2}", u] for place, u in enumerate(np.tile(U, 10).tolist())]
    features_of(X[:50])
    tracemalloc.start()
    VectorFeatures(landmarks=0).prepare(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(X)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            [{"age": 1, "size": 2}],
            [{"age": 1}, {"Size": 1}],
            "no key .* 'Size', where that had 'size'",
        ),
        (pd.DataFrame({"age": [1]}), pd.DataFrame({"years": [1]}), "no column .* 'years'.* 'age'"),
        (
            [SparseRow(np.array([4]), np.ones(1))],
            [SparseRow(np.array([7]), np.ones(1))],
            " 7, .* 4;",
        ),
    ],
)
def test_input_that_shares_nothing_with_the_training_data_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        Batch.of(Batch.for_training(Multiclass(), old, [0]).task, new)


def test_a_known_key_with_a_new_value_and_an_empty_vector_are_scored():
    task = Batch.for_training(Multiclass(), [{"colour": "red", "size": 1}], [0]).task
    for row in ({"colour": "blue"}, {"size": 0}, {}):
        assert len(Batch.of(task, [row])) == 1
