"""What the tasks over tokens declare of their stored attributes is checked on loading."""

import pytest

import sp2rl
from sp2rl import InputError
from sp2rl.tasks import Chunking, Parsing


def assert_refused(model, path, cause):
    model.save(path)
    with pytest.raises(InputError, match=f"do not fit together: {cause}"):
        sp2rl.load(path)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("layout_", {"inputs": [0, 3]}),
        ("layout_", {"tag": -1}),
        ("layout_", {"ids": ["x"]}),
        ("layout_", {"header": ["word"]}),
        ("layout_", {"separator": 3}),
        ("layout_", {"unheard_of": 1}),
        ("spelling_", {"scheme": "XYZ"}),
        ("spelling_", {"outside": None}),
    ],
)
def test_a_chunker_with_an_impossible_layout_or_spelling_is_refused(tmp_path, write, name, change):
    task = Chunking()
    model = sp2rl.CPI(task, max_iter=1).fit(*task.read(write("He PRP B-NP\nran VBD O\n")))
    model.save(tmp_path / "model")
    assert getattr(sp2rl.load(tmp_path / "model").task_, name) == getattr(model.task_, name)
    setattr(model.task_, name, getattr(model.task_, name) | change)
    assert_refused(model, tmp_path / "model", f"{name} is not a valid")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("root_labels_", ["other"], "root_labels_ holds 'other'"),
        ("other_labels_", [], "other_labels_ has the shape"),
        ("extra_attributes_", ["column3"], "extra_attributes_ holds 'column3'"),
        ("extra_attributes_", [], "tables_ holds"),
        ("filled_", [True] * 3, "usual_tags_ has values_"),
    ],
)
def test_a_parser_with_impossible_labels_or_attributes_is_refused(tmp_path, name, value, cause):
    X, Y = [[("a", "T"), ("b", "T")]], [[(0, "root"), (1, "dep")]]
    model = sp2rl.CPI(Parsing(templates=["s0.case"]), max_iter=1).fit(X, Y)
    setattr(model.task_, name, value)
    assert_refused(model, tmp_path / "model", cause)
