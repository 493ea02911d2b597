"""Templates against a plain reading of them, and the other forms of tokens."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sp2rl import CPI, InputError
from sp2rl.features.hashing import hash_strings, mix
from sp2rl.features.text.attributes import WordAttributes
from sp2rl.features.vocabulary import Vocabulary
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking, Tagging

TEMPLATES = {
    "bias": lambda at: (),
    "word[0]": lambda at: at(0, lambda t: t[0]),
    "lower[-2] pos[1]": lambda at: (at(-2, lambda t: t[0].lower()), at(1, lambda t: t[1])),
    "suffix2[0] prefix1[0]": lambda at: at(0, lambda t: (t[0].lower()[-2:], t[0].lower()[:1])),
    "pos[-1] pos[0] column3[3]": lambda at: (
        at(-1, lambda t: t[1]),
        at(0, lambda t: t[1]),
        at(3, lambda t: t[2]),
    ),
}
tokens = st.tuples(st.text("aAéß😀", max_size=3), st.sampled_from("NV"), st.sampled_from("NV"))


def assert_ids_match_templates(X):
    task = Tagging(templates=list(TEMPLATES), history=0)
    rows = Batch.for_training(task, X, [["x"] * len(x) for x in X]).inputs.rows
    expected = [
        (
            name,
            rule(
                lambda offset, read, x=x, i=i: (
                    read(x[i + offset]) if 0 <= i + offset < len(x) else None
                )
            ),
        )
        for x in X
        for i in range(len(x))
        for name, rule in TEMPLATES.items()
    ]
    pairs = set(zip(rows.ids.tolist(), expected, strict=True))
    assert len(pairs) == len(set(expected)) == len(set(rows.ids.tolist()))


@given(st.lists(st.lists(tokens, max_size=6), max_size=5))
def test_features_are_equal_exactly_where_their_templates_agree(X):
    assert_ids_match_templates([*X, [("a", "N", "V")]])


def test_templates_hold_across_the_blocks_of_a_long_corpus():
    X = [[(word, pos, pos[0]) for word, pos in x] for x in Chunking().sample_data("test")[0]]
    assert_ids_match_templates(X)


def test_word_attributes():
    words = ["Covid-19", "Élan-2", "walking", "walked", "WALKS"]

    def groups(attribute, language=None):
        found = defaultdict(list)
        for word, key in zip(words, WordAttributes(words, language).hashes(attribute), strict=True):
            found[key].append(word)
        return [group for group in found.values() if len(group) > 1]

    assert groups("case") == [words[:2], words[2:4]]
    assert groups("stem") == []
    assert groups("stem", "english") == groups("prefix4") == [words[2:]]


def test_compiled_and_python_hashes_agree():
    with np.errstate(over="ignore"):
        assert hash_strings(["ab"])[0] == mix(mix(1, ord("a")), ord("b"))


def test_a_vocabulary_numbers_keys_as_a_dictionary_would():
    keys = np.random.default_rng(0).integers(-(1 << 62), 1 << 62, 150_000)[
        np.arange(200_000) * 7 % 150_000
    ]
    vocabulary, places = Vocabulary(), {}
    expected = [places.setdefault(key, len(places)) for key in keys.tolist()]
    assert vocabulary.add(keys).tolist() == vocabulary.ids(keys).tolist() == expected
    assert (vocabulary.ids(-keys[:1000]) == -1).all()


def one_hot(word):
    return np.eye(3)["abc".index(word)] * 2.5


FORMS = {
    "words": lambda x: x,
    "columns as lists": lambda x: [[word, "-"] for word in x],
    "five columns": lambda x: [("-", "-", "-", 0, word) for word in x],
    "data frame": lambda x: pd.DataFrame({"word": x, "pos": "-"}),
    "dictionaries": lambda x: [{"w": word, "bias": 1.0, "upper": False} for word in x],
    "real values": lambda x: [dict(zip("xyz", one_hot(word), strict=True)) for word in x],
    "nested": lambda x: [{"w": {"letters": [word]}} for word in x],
    "string lists": lambda x: [
        ["bias", f"w={word}"] + ["first"] * (i == 0) for i, word in enumerate(x)
    ],
    "dense": lambda x: np.array([one_hot(word) for word in x]),
    "lists of numbers": lambda x: [one_hot(word).tolist() for word in x],
    "csr": lambda x: sparse.csr_matrix([one_hot(word) for word in x]),
    "csr rows": lambda x: [sparse.csr_matrix(one_hot(word)) for word in x],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_token_trains_and_predicts(form):
    rng = np.random.default_rng(0)
    sentences = [rng.choice(list("abc"), size).tolist() for size in rng.integers(1, 7, 120)]
    X, Y = [FORMS[form](x) for x in sentences], [[word.upper() for word in x] for x in sentences]
    assert CPI(Tagging()).fit(X[:100], Y[:100]).predict(X[100:]) == Y[100:]


@pytest.mark.parametrize(
    ("task", "train", "test", "message"),
    [
        (Tagging(), [("a", "N")], [("a",)], "example 0, token 0: expected 2 column"),
        (Tagging(), [{"w": "a"}], ["a"], "expected named features"),
        (Tagging(), [[1.0, 2.0]], [[1.0]], "vectors of 2 numbers"),
        (Tagging(), [[1.0, 2.0]], [[1.0, np.inf]], "NaN, infinity"),
        (Tagging(), [{"x": 1.0}], [{"x": np.nan}], "NaN"),
        (Tagging(templates=["pos[0]"]), ["a"], ["a"], "reads column 2"),
        (Tagging(templates=["wrd[0]"]), ["a"], ["a"], "cannot read 'wrd"),
        (Tagging(templates=["tag[-3]"]), ["a"], ["a"], "further than history=2"),
        (Tagging(language="klingon"), ["a"], ["a"], "unknown language"),
    ],
)
def test_tokens_and_templates_that_do_not_fit_are_refused(task, train, test, message):
    with pytest.raises(InputError, match=message):
        CPI(task).fit([train], [["x"]]).predict([test])


def test_the_rarest_features_go_when_the_weights_would_be_too_many(monkeypatch):
    monkeypatch.setattr("sp2rl.features.text.sequences.WEIGHT_BUDGET", 40_000)
    model = CPI(Chunking(), alpha=1).fit(*Chunking().sample_data("dev"))
    assert model.policy_.weights.per_action.size <= 40_000
    assert model.evaluate(*Chunking().sample_data("test"))["f1"] > 0.8


@pytest.mark.parametrize("attribute", ["word", "lower", "case", "suffix2", "prefix1", "stem"])
def test_composed_and_decomposed_accents_are_one_word(attribute):
    composed, decomposed, other = WordAttributes(["Été", "E\u0301te\u0301", "to"]).hashes(attribute)
    assert composed == decomposed != other
