"""Codes, other spellings of a category, and missing values, in frames and dictionaries."""

import numpy as np
import pandas as pd
import pytest

import sp2rl
from sp2rl import InputError
from sp2rl.search.batch import Batch
from sp2rl.tasks import Multiclass, Multilabel, Ranking

RNG = np.random.default_rng(0)
STORES, NOISE = RNG.integers(100, 200, 1500), RNG.normal(size=1500)
BY_CODE = RNG.integers(2, size=200)[STORES]


@pytest.fixture(params=[pd.DataFrame, lambda columns: pd.DataFrame(columns).to_dict("records")])
def form(request):
    return request.param


def accuracy(X, Y, **options):
    model = sp2rl.CPI(Multiclass(**options)).fit(X[:1200], Y[:1200])
    return np.mean(model.predict(X[1200:]) == Y[1200:])


@pytest.mark.parametrize("spelling", [str, lambda code: f"V{code}" if code > 179 else str(code)])
def test_repeated_whole_numbers_as_text_may_be_codes(form, spelling):
    assert accuracy(form({"store": list(map(spelling, STORES)), "z": NOISE}), BY_CODE) > 0.98


def test_repeated_whole_numbers_as_text_may_be_quantities(form, tmp_path):
    X = form({"size": (2 * STORES).astype(str), "z": NOISE})
    sp2rl.CPI(Multiclass()).fit(X, 1 * (STORES > 150)).save(tmp_path / "model")
    model = sp2rl.load(tmp_path / "model")
    assert model.predict(form({"size": ["221", "381", 223, 383.5], "z": 0})) == [0, 1, 0, 1]
    assert len(model.predict(form({"size": ["other"], "z": 0}))) == 1
    for cell in (None, "1,381"):
        with pytest.raises(InputError, match="'size' holds numbers"):
            model.predict(form({"size": [cell], "z": 0}))


def test_text_columns_makes_numbers_and_amounts_categories(form):
    for stores in (STORES, [f"${store}" for store in STORES]):
        assert accuracy(form({"store": stores, "z": NOISE}), BY_CODE, text_columns="store") > 0.98
    with pytest.raises(InputError, match="text_columns names 'shop'"):
        accuracy(form({"store": STORES}), BY_CODE, text_columns=["shop"])


def test_text_columns_takes_the_places_of_an_array():
    X = np.c_[NOISE, STORES]
    assert accuracy(X, BY_CODE, text_columns=[1]) > 0.98
    for kind, inputs, Y in ((Multilabel, X, [[0]] * 1500), (Ranking, [X], [BY_CODE])):
        task = Batch.for_training(kind(text_columns=-1), inputs, Y).task
        assert task.schema.categories_ == [list(map(str, range(100, 200)))]


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["$10", "$20"], ["$10", "$20"]),
        (["007", "120"], [7, 120]),
        (["007", "120"], [7.0, 120.0]),
        (["False", "True"], ["FALSE", "TRUE"]),
        (["FALSE", "TRUE"], [False, True]),
        (["Male", "Female"], ["male ", " FEMALE"]),
        (["us", "US"], ["us", "US"]),
        (["NA", "EU"], [np.nan, "EU"]),
    ],
)
def test_a_category_is_known_in_another_spelling(form, trained, given):
    model = sp2rl.CPI(Multiclass()).fit(form({"kind": trained * 20, "z": 0.5}), [0, 1] * 20)
    assert model.predict(form({"kind": given, "z": 0.5})) == [0, 1]


def test_a_model_of_a_file_scores_the_frame_of_that_file(tmp_path):
    path, task = tmp_path / "stores.csv", Multiclass(text_columns=["store"])
    pd.DataFrame({"store": STORES, "z": NOISE, "label": BY_CODE}).to_csv(path, index=False)
    X, Y = task.read(path)
    model = sp2rl.CPI(task).fit(X, Y)
    assert model.predict(pd.read_csv(path)) == model.predict(X) == Y


def test_input_without_any_known_category_is_refused(form):
    X = form({"sex": ["Male", "Female"], "town": ["Oslo", "Rome"]})
    task = Batch.for_training(Multiclass(), X, [0, 1]).task
    assert len(Batch.of(task, form({"sex": ["Male"], "town": ["Paris"]}))) == 1
    with pytest.raises(InputError, match=r"shares no category .* 'F'"):
        Batch.of(task, form({"sex": ["M", "F"], "town": ["NO", "IT"]}))


@pytest.mark.parametrize("spelling", ["Store {}", "user{}", "E{}.9", "{}.jpg", "555-0{}"])
def test_many_codes_with_digits_are_no_amounts(spelling):
    X = pd.DataFrame({"code": list(map(spelling.format, STORES))})
    assert len(Batch.for_training(Multiclass(), X, BY_CODE).task.schema.categories_[0]) == 100


def test_a_missing_number_in_a_dictionary_is_refused():
    X = [{"year": 1850 + store, "z": z} for store, z in zip(STORES, NOISE, strict=True)]
    task = Batch.for_training(Multiclass(), X, BY_CODE).task
    assert len(Batch.of(task, [{"year": 2000}])) == 1
    for gap in (None, pd.NA):
        with pytest.raises(InputError, match="'year' holds numbers, but one is missing"):
            Batch.of(task, [{"year": gap, "z": 0}])
        with pytest.raises(InputError, match="'year' holds numbers, but one is missing"):
            Batch.for_training(Multiclass(), [X[0], {"year": gap}], [0, 1])
    with pytest.raises(InputError, match="row 1 lacks the key 'year'"):
        Batch.of(task, [X[0], {"z": 0}])
