"""Tokens and the states of a task in plain Python read their features by the same rules."""

import datetime
import re
from collections import Counter
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer

from sp2rl.features.dictionaries import named_features
from sp2rl.features.named_values import StateReader, TokenReader

WORDS = st.text("abc", min_size=1, max_size=2)
FLOATS = st.floats(-9, 9)
VALUES = st.one_of(
    WORDS,
    FLOATS,
    st.none(),
    st.booleans(),
    st.integers(-9, 9),
    st.dates(),
    st.timedeltas(),
    FLOATS.map(Decimal),
    FLOATS.map(np.float32),
    st.lists(FLOATS, min_size=1, max_size=3),
    st.lists(FLOATS, min_size=1, max_size=3).map(tuple),
    st.lists(st.integers(-9, 9), max_size=3).map(np.array),
)
DICTIONARIES = st.dictionaries(
    WORDS, st.recursive(VALUES, lambda inner: st.dictionaries(WORDS, inner), max_leaves=4)
)
FEATURES = DICTIONARIES | st.lists(WORDS) | st.sets(WORDS) | st.lists(FLOATS)


def meaning(features):
    """Features without their spelling: each name as the list of its parts."""
    return Counter((tuple(re.split("[:=/]", name.replace("#", ""))), v) for name, v in features)


@given(FEATURES)
def test_a_token_and_a_state_mean_the_same(features):
    assert meaning(TokenReader().read(features)) == meaning(StateReader().read(features))


@given(st.dictionaries(WORDS, WORDS | FLOATS | st.booleans(), min_size=1))
@pytest.mark.parametrize(("reader", "equals"), [(TokenReader(), ":"), (StateReader(), "=")])
def test_a_flat_dictionary_is_read_as_scikit_learn_reads_it(reader, equals, features):
    vectorizer = DictVectorizer(separator=equals, sparse=False)
    (row,) = vectorizer.fit_transform([features])
    assert dict(reader.read(features)) == dict(zip(vectorizer.feature_names_, row, strict=True))


@given(st.lists(FEATURES, max_size=4))
def test_many_tokens_are_read_as_each_alone(tokens):
    found = named_features(tokens, numbers_as_text=False)
    for index, token in enumerate(tokens):
        codes = found.codes[found.starts[index] : found.starts[index + 1]]
        features = [(found.names[code], found.values[code]) for code in codes]
        assert features == [*TokenReader().read(token), ("", 1)]


@pytest.mark.parametrize(
    ("features", "of_token", "of_state"),
    [
        ({"a": ["b", "c"]}, {"a:b": 1, "a:c": 1}, {"a=['b', 'c']": 1}),
        ({"a": ("b", "c")}, {"a:b": 1, "a:c": 1}, {"a=b|c": 1}),
        ({"a": {"c", "b"}}, {"a:b": 1, "a:c": 1}, {"a={b,c}": 1}),
        ({"a": [7]}, {"a:0": 7, "a:=7": 1}, {"a=[7]": 1, "a/#0": 7}),
        ([("a", 3)], {"a": 3}, {"a|3": 1}),
        (["a", 0.5], {"a": 1, "0": 0.5}, {"a": 1, "#1": 0.5}),
    ],
)
def test_where_they_differ_each_keeps_the_names_that_models_store(features, of_token, of_state):
    assert dict(TokenReader().read(features)) == of_token
    assert dict(StateReader().read(features)) == of_state


@pytest.mark.parametrize(
    ("reader", "expected"),
    [
        (TokenReader(True), {"day:1970-01-02": 1, "ids:7": 1}),
        (StateReader(True), {"day=1970-01-02": 1, "ids=[7]": 1}),
    ],
)
def test_models_of_the_first_release_read_dates_and_listed_integers_as_text(reader, expected):
    assert dict(reader.read({"day": datetime.date(1970, 1, 2), "ids": [7]})) == expected
