"""Every task takes NumPy and pandas inputs, odd labels, empty examples and what it has never seen."""

import numpy as np
import pandas as pd
import pytest

import sp2rl
from sp2rl import catalog

SIZE = 12
TOKEN_TASKS = ["chunking", "tagging", "parsing"]
VECTOR_TASKS = ["multiclass", "multilabel"]


def fitted(name, X, Y):
    return sp2rl.CPI(catalog.TASKS[name].load()(), max_iter=1).fit(X, Y)


def sample(name):
    return (part[:SIZE] for part in catalog.TASKS[name].load()().sample_data("dev"))


def plain(value):
    if isinstance(value, np.ndarray | list | tuple):
        return [plain(item) for item in value]
    return value


def object_array(items):
    array = np.empty(len(items), object)
    for place, item in enumerate(items):
        array[place] = item
    return array


def as_array(name, item):
    if name in ("transduction", "ordering"):
        return np.array(list(item))
    return np.array(item, object if name == "parsing" else None)


def as_pandas(name, item):
    array = as_array(name, item)
    if array.ndim not in (1, 2):
        return item
    index = np.arange(len(array))[::-1] + 5  # As after a filter or a sort.
    return (pd.Series if array.ndim == 1 else pd.DataFrame)(array, index=index)


FORMS = {
    "tuple": lambda name, items: tuple(items),
    "object array": lambda name, items: object_array(items),
    "series": lambda name, items: pd.Series(object_array(items), index=range(SIZE, 0, -1)),
    "arrays": lambda name, items: [as_array(name, item) for item in items],
    "pandas items": lambda name, items: [as_pandas(name, item) for item in items],
    "frame": lambda name, items: pd.DataFrame(np.array(items), index=range(SIZE, 0, -1)),
}


@pytest.mark.parametrize(
    ("name", "form"),
    [(n, f) for n in catalog.TASKS for f in FORMS if f != "frame" or n in VECTOR_TASKS],
)
def test_numpy_and_pandas_give_what_lists_give(name, form):
    X, Y = sample(name)
    expected = fitted(name, X, Y)
    other_X, other_Y = (FORMS[form](name, part) for part in (X, Y))
    model = fitted(name, other_X, other_Y)
    assert plain(model.predict(other_X)) == plain(expected.predict(X))
    assert model.evaluate(other_X, other_Y) == expected.evaluate(X, Y)


def relabelled(name, Y, new):
    """`Y` with each label replaced by `new(label)`."""
    if name == "multiclass":
        return list(map(new, Y))
    if name == "multilabel":
        return [{new(label) for label in np.flatnonzero(y).tolist()} for y in Y]
    if name == "parsing":
        return [[(head, new(label)) for head, label in y] for y in Y]
    if name == "segmentation":
        return [np.vectorize(new)(y) for y in Y]
    return [list(map(new, y)) for y in Y]


LABELLED = ["tagging", "ocr", "multiclass", "multilabel", "parsing", "transduction", "segmentation"]


@pytest.mark.parametrize("name", LABELLED)
def test_integer_labels_come_back_from_a_model_file(name, tmp_path):
    (X, Y), codes = sample(name), {}
    Y = relabelled(name, Y, lambda label: np.int64(codes.setdefault(label, 7 * len(codes) - 2)))
    model = fitted(name, X, Y)
    model.save(tmp_path / "model")
    outputs, found = sp2rl.load(tmp_path / "model").predict(X), set()
    assert plain(outputs) == plain(model.predict(X))
    if name == "multilabel":
        found.update(*outputs)
    else:
        relabelled(name, outputs, found.add)
    assert found and found <= set(codes.values())


@pytest.mark.parametrize("name", [*LABELLED, "chunking", "ranking"])
def test_a_single_class_is_learned_and_unseen_ones_are_scored(name):
    X, Y = sample(name)
    only, new = {"chunking": ("O", "B-NEW"), "ranking": (0, 3)}.get(name, (5, 6))
    model = fitted(name, X, same := relabelled(name, Y, lambda _: only))
    if name not in (
        "parsing",
        "transduction",
        "ranking",
        "multilabel",
    ):  # These have more to get right.
        assert plain(model.predict(X)) == plain(same)
    unseen = model.score(X, relabelled(name, Y, lambda _: new))
    assert unseen < model.score(X, same) or name == "ranking"


@pytest.mark.parametrize("name", catalog.TASKS)
def test_no_examples_give_no_outputs(name):
    assert fitted(name, *sample(name)).predict([]) == []


@pytest.mark.parametrize("name", [*TOKEN_TASKS, "ocr", "transduction", "ordering", "ranking"])
def test_an_empty_example_has_an_empty_output(name):
    X, Y = sample(name)
    model = fitted(name, [[], *X, []], [[], *Y, []])
    assert model.predict([[], X[0], []]) == [[], model.predict(X[:1])[0], []]
    assert model.predict([[]]) == [[]] and model.score([[]], [[]]) == 0


@pytest.mark.parametrize(("name", "x"), [("vowel", np.empty((0, 6))), ("segmentation", [[]])])
def test_an_empty_signal_or_image_is_refused(name, x):
    with pytest.raises(sp2rl.InputError, match="example 0"):
        fitted(name, *sample(name)).predict([x])


@pytest.mark.parametrize("name", [*TOKEN_TASKS, "ordering"])
def test_unseen_words_get_an_output(name):
    X, Y = sample(name)
    words = ["😀", "a\xa0b", "\ud800", ""]
    x = [(word, *X[0][0][1:]) for word in words] if name in TOKEN_TASKS else words
    (output,) = fitted(name, X, Y).predict([x])
    assert len(output) == len(x)


@pytest.mark.parametrize("name", [*VECTOR_TASKS, "ranking"])
def test_unseen_features_are_ignored(name):
    def named(x, **more):
        return [named(v, **more) for v in x] if np.ndim(x) == 2 else dict(enumerate(x)) | more

    X, Y = sample(name)
    model = fitted(name, list(map(named, X)), Y)
    assert model.predict([named(x, new=9.0) for x in X]) == model.predict(list(map(named, X)))
