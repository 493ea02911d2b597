"""Tag schemes and span scores, against seqeval."""

from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report, f1_score
from seqeval.metrics.sequence_labeling import get_entities

import sp2rl
from sp2rl.arrays import unflatten
from sp2rl.losses.spans import Spelling, read_spans
from sp2rl.tasks import Chunking

SPELLINGS = {
    "IOB1": "I-A I-A B-A O I-B I-A I-A I-A",
    "IOB2": "B-A I-A B-A O B-B B-A I-A I-A",
    "IOBES": "B-A E-A S-A O S-B B-A I-A E-A",
    "BILOU": "B-A L-A U-A O U-B B-A I-A L-A",
}
tags = st.sampled_from(["O", *(f"{prefix}-{kind}" for prefix in "BIES" for kind in ("A", "B-C"))])
pairs = st.lists(st.lists(st.tuples(tags, tags), max_size=7), min_size=1, max_size=4)


def respell(Y, scheme):
    spans, _ = read_spans(Y)
    return unflatten(Spelling(scheme).tags(spans), spans.sequence_starts)


@pytest.mark.parametrize("source", SPELLINGS)
@pytest.mark.parametrize("target", SPELLINGS)
def test_each_scheme_is_recognised_and_converted(source, target):
    Y = [SPELLINGS[source].split(), [], SPELLINGS[source].split()]
    assert read_spans(Y)[1].scheme == source
    assert respell(Y, target) == [SPELLINGS[target].split(), [], SPELLINGS[target].split()]


@pytest.mark.parametrize(
    "text", [*SPELLINGS.values(), "B I B O B B I I", "b_a i_a b_a o b_b b_a i_a i_a"]
)
def test_a_model_answers_in_its_training_datas_spelling(text):
    X, Y = [list("abcdefgh")] * 3, [text.split()] * 3
    assert sp2rl.CPI(Chunking()).fit(X, Y).predict(X) == Y


@given(st.lists(st.lists(tags, max_size=8), max_size=4), st.sampled_from(["IOB1", "IOB2", "IOBES"]))
def test_ill_formed_tags_are_read_as_conlleval_reads_them(Y, scheme):
    assert list(map(get_entities, respell(Y, scheme))) == list(map(get_entities, Y))


@pytest.mark.filterwarnings("ignore")
@given(pairs)
def test_scores_agree_with_seqeval(rows):
    gold, predicted = ([[pair[side] for pair in row] for row in rows] for side in (0, 1))
    if set(chain(*gold, *predicted)) <= {"O"}:
        return
    scores, expected = (
        Chunking().metrics(gold, predicted),
        classification_report(gold, predicted, output_dict=True),
    )
    assert scores["f1"] == pytest.approx(f1_score(gold, predicted))
    assert set(scores["per_type"]) == {name for name in expected if not name.endswith("avg")}
    for name, row in scores["per_type"].items():
        assert list(row.values()) == pytest.approx(list(expected[name].values()))


def test_keep_turns_other_types_into_o():
    X, Y = [list("abcdefgh")] * 3, [SPELLINGS["IOB2"].split()] * 3
    model = sp2rl.CPI(Chunking(keep=["B"], scheme="iobes")).fit(X, Y)
    assert model.predict(X[:1]) == [["O"] * 4 + ["S-B"] + ["O"] * 3]
    assert model.score(X, Y) == 0
    assert list(model.evaluate(X, Y)["per_type"]) == ["B"]


def test_plain_labels_are_sent_to_the_tagging_task():
    with pytest.raises(sp2rl.InputError, match=r"example 1: 'NN' is not a span tag.*tagging"):
        sp2rl.CPI(Chunking()).fit([["a"], ["b"]], [["O"], ["NN"]])
