"""Declared shapes and ranges are checked when a model is loaded, in a user's classes too."""

from __future__ import annotations

from dataclasses import field
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pytest

import sp2rl
from sp2rl.constraints import AtLeast, Between, Equals, Finite, Has, Indices, Offsets, OneOf, Shape
from sp2rl.tasks import Multiclass

if TYPE_CHECKING:
    from decimal import Decimal

X, Y = [[0.0, 1], [1, 0], [0, 2], [2, 0]], ["a", "b"] * 2


class Ragged(sp2rl.Record):
    starts: Annotated[np.ndarray, Offsets("ids")]
    ids: Annotated[np.ndarray, Shape(None)]


class Tabled(Multiclass):
    unused: Decimal | None = None
    mode_: Annotated[str, OneOf("plain", "fancy")] = field(init=False)
    count_: Annotated[int, Equals("labels_")] = field(init=False)
    table_: Annotated[np.ndarray, Shape("labels_ + 1", Between(1, 2)), Finite()] = field(init=False)
    groups_: Annotated[dict[str, list[int]], Indices("labels_", first=-1)] = field(init=False)
    ragged_: Annotated[Ragged | None, Has(ids=Indices("table_[0] - 1"))] = field(init=False)
    pair_: tuple[str, list[Annotated[str, Shape(AtLeast(1))]]] | None = field(init=False)

    def prepare(self, X, Y):
        inputs = super().prepare(X, Y)
        self.mode_, self.count_, self.table_ = "plain", 2, np.zeros((3, 2))
        self.groups_, self.pair_ = {"a": [-1], "b": [0, 1]}, ("", ["x"])
        self.ragged_ = Ragged(np.array([0, 0, 2]), np.array([0, 0]))
        return inputs

    def is_consistent(self):
        return self.mode_ != "fancy" or self.ragged_ is None


@pytest.fixture
def reloaded(tmp_path):
    def reload(**changes):
        model = sp2rl.CPI(Tabled(), max_iter=1).fit(X, Y)
        vars(model.task_).update(changes)
        model.save(tmp_path / "model")
        return sp2rl.load(tmp_path / "model", [Tabled, Ragged])

    return reload


@pytest.mark.parametrize("changes", [{}, {"ragged_": None, "pair_": None}, {"groups_": {}}])
def test_a_model_that_meets_its_constraints_loads(reloaded, changes):
    assert reloaded(**changes).predict(X) == Y


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("labels_", [], "labels_ has the shape (0), not (1 or more)"),
        ("mode_", "odd", "mode_ is 'odd', not one of ('plain', 'fancy')"),
        ("mode_", "fancy", "the parts of its Tabled do not fit together)"),
        ("count_", 3, "count_ holds 3, outside 2"),
        ("count_", float("nan"), "count_ holds nan"),
        ("table_", np.zeros((2, 2)), "table_ has the shape (2, 2), not (3, 1 to 2)"),
        ("table_", np.zeros(3), "table_ has the shape (3), not"),
        ("table_", np.full((3, 2), np.inf), "table_ holds a number that is not finite"),
        ("groups_", {"a": [], "b": [0, 2]}, "groups_ holds 2, outside -1 to 1"),
        ("groups_", {"a": [-2]}, "groups_ holds -2"),
        ("ragged_", Ragged(np.array([0, 1]), np.array([1])), "ragged_ has ids, which holds 1"),
        ("ragged_", Ragged(np.array([0, 2, 1]), np.array([0])), "starts does not rise from 0 to 1"),
        ("ragged_", Ragged(np.array([1, 1]), np.array([0])), "starts does not rise"),
        ("ragged_", Ragged(np.array([0, 0]), np.array([0])), "starts does not rise"),
        ("ragged_", Ragged(np.array([], int), np.array([0])), "starts does not rise"),
        ("pair_", ("", ["x", ""]), "pair_ has the shape (0)"),
    ],
)
def test_a_refusal_names_the_attribute_and_its_fault(reloaded, name, value, message):
    with pytest.raises(sp2rl.InputError) as refusal:
        reloaded(**{name: value})
    assert message in str(refusal.value)
