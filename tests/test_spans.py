"""Tag schemes and span scores, against seqeval."""

from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report, f1_score
from seqeval.metrics.sequence_labeling import get_entities

import sp2rl
from sp2rl.arrays import unflatten
from sp2rl.tasks import Chunking, Tagging
from sp2rl.tasks.chunking.schemes import Spelling, read_spans, spelling_of

SPELLINGS = {
    "IOB1": "I-A I-A B-A O I-B I-A I-A I-A",
    "IOB2": "B-A I-A B-A O B-B B-A I-A I-A",
    "IOBES": "B-A E-A S-A O S-B B-A I-A E-A",
    "BILOU": "B-A L-A U-A O U-B B-A I-A L-A",
    "IOE1": "I-A E-A I-A O I-B I-A I-A I-A",
    "IOE2": "I-A E-A E-A O E-B I-A I-A E-A",
    "BMES": "B-A E-A S-A O S-B B-A M-A E-A",
    "BMEWO": "B-A E-A W-A O W-B B-A M-A E-A",
    "BIOE": "B-A E-A B-A O B-B B-A I-A E-A",
    "BMEO": "B-A E-A B-A O B-B B-A M-A E-A",
}
OTHER_SPELLINGS = [
    "B I B O B B I I",
    "B E S S S B M E",
    "b_a i_a b_a o b_b b_a i_a i_a",
    "b-a i-a b-a O b-b b-a i-a i-a",
    "PER-B PER-I PER-B O LOC-B PER-B PER-I PER-I",
    "per_B per_E per_S O loc_S per_B per_I per_E",
    "I-A I-A O O I-B I-A I-A I-A",
    "person person O O e-mail person person person",
]
tags = st.sampled_from(["O", *(f"{prefix}-{kind}" for prefix in "BIES" for kind in ("A", "B-C"))])
pairs = st.lists(st.lists(st.tuples(tags, tags), max_size=7), min_size=1, max_size=4)


def respell(Y, scheme):
    spans = read_spans(Y)
    spelling = Spelling(scheme=scheme, separator="-", lower_case=False, style="prefix", outside="O")
    return unflatten(spelling.tags(spans), spans.sequence_starts)


@pytest.mark.parametrize("source", SPELLINGS)
@pytest.mark.parametrize("target", SPELLINGS)
def test_each_scheme_is_recognised_and_converted(source, target):
    Y = [SPELLINGS[source].split(), [], SPELLINGS[source].split()]
    assert spelling_of(Y, read_spans(Y)).scheme == source
    assert respell(Y, target) == [SPELLINGS[target].split(), [], SPELLINGS[target].split()]


@pytest.mark.parametrize("text", [*SPELLINGS.values(), *OTHER_SPELLINGS])
def test_a_model_answers_in_its_training_datas_spelling(text):
    X, Y = [list("abcdefgh")] * 3, [text.split()] * 3
    assert sp2rl.CPI(Chunking()).fit(X, Y).predict(X) == Y


@given(
    st.lists(st.lists(tags, max_size=8), max_size=4),
    st.sampled_from(["IOB1", "IOB2", "IOE1", "IOE2", "IOBES"]),
)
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


def test_labels_without_letters_or_o_are_spans_only_on_request():
    X, Y = [list("abc")] * 3, [["author", "author", "title"]] * 3
    with pytest.raises(sp2rl.InputError, match=r"example 0: 'author' is not a span tag.*tagging"):
        sp2rl.CPI(Chunking()).fit(X, Y)
    model = sp2rl.CPI(Chunking(scheme="IO")).fit(X, Y)
    assert model.predict(X) == Y
    assert model.evaluate(X, Y)["per_type"]["author"]["support"] == 3


@pytest.mark.parametrize("separator", ":.")
def test_other_separators_spell_the_same_spans(separator):
    Y = [f"B{separator}PER B{separator}PER I{separator}PER O".split()] * 3
    model = sp2rl.CPI(Chunking()).fit(X := [list("abcd")] * 3, Y)
    assert model.predict(X) == Y
    assert model.evaluate(X, Y)["per_type"]["PER"]["support"] == 6


@pytest.mark.parametrize(
    "pair", ["B PER,I PER", "BPER,IPER", "B/PER,I/PER", "PER_BEGIN,PER_END", "ne=B-PER,ne=I-PER"]
)
def test_places_in_a_spelling_that_is_not_read_are_no_types(pair):
    X, Y = [list("abc")], [["O", *pair.split(",")]]
    with pytest.raises(sp2rl.InputError, match=r"a place in a span.*scheme=IO"):
        Chunking().prepare(X, Y)
    (task := Chunking(scheme="IO")).prepare(X, Y)
    assert task.types_ == pair.split(",")


def test_types_that_only_sound_like_places_or_like_o_are_types():
    (task := Chunking()).prepare([list("abcd")], [["start_time", "O", "end_time", "other"]])
    assert task.types_ == ["end_time", "other", "start_time"]


@pytest.mark.parametrize("outside", ["Other", "0", "_"])
def test_another_name_for_o_is_never_scored_as_a_type(outside):
    X, Y = [list("abc")] * 3, [[outside, "PER", "PER"]] * 3
    for scheme in (None, "IO"):
        with pytest.raises(sp2rl.InputError, match=rf"'{outside}' .*write O.*task.keep"):
            Chunking(scheme=scheme).prepare(X, Y)
    model = sp2rl.CPI(Chunking(scheme="IO", keep=["PER"])).fit(X, Y)
    assert list(model.evaluate(X, Y)["per_type"]) == ["PER"]


@pytest.mark.parametrize("tag", ["B-PER", "PER"])
def test_parts_of_speech_do_not_become_types_when_training_goes_on(tag):
    model = sp2rl.CRF(Chunking()).fit([["Ann", "ran"]], [[tag, "O"]])
    with pytest.raises(sp2rl.InputError, match="'NNP' is not a span tag"):
        sp2rl.CRF(Chunking(), init=model).fit([["Ann", "ran"]], [["NNP", "VBD"]])


def test_a_plain_label_among_span_tags_is_refused():
    with pytest.raises(sp2rl.InputError, match=r"example 1: 'NN' is not a span tag.* B-A"):
        sp2rl.CPI(Chunking()).fit([["a", "b"], ["c"]], [["B-A", "B-A"], ["NN"]])


@pytest.mark.parametrize("stray", ["S-A", "U-A", "E-A", "I-A", "B-A", "b_A", "A-B", "o"])
@pytest.mark.parametrize("text", [*SPELLINGS.values(), "I-A I-A O I-B", "A-B A-I O", "A A O C"])
def test_a_few_stray_tags_do_not_change_the_spelling(text, stray):
    Y = [[stray]] * 2 + [text.split()] * 9
    spelling = spelling_of(Y, read_spans(Y))
    assert spelling.tags(read_spans([text.split()])) == text.split()


def test_suffix_tags_score_as_seqeval_scores_them():
    gold, predicted = [["PER-B", "PER-I", "O", "LOC-B"]], [["PER-B", "PER-B", "O", "LOC-B"]]
    assert (
        Chunking().metrics(gold, predicted)["f1"] == f1_score(gold, predicted, suffix=True) == 0.4
    )


@pytest.mark.parametrize("task", [Chunking(), Tagging()], ids=repr)
@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([["B-A"], ["O", "O"]], "example 0: the gold output has length 2, the prediction 1"),
        ([["B-A", "O"]], "2 gold outputs but 1 predictions"),
    ],
)
def test_outputs_of_unequal_lengths_are_not_scored(task, predictions, message):
    with pytest.raises(sp2rl.InputError, match=message):
        task.metrics([["B-A", "O"], ["O"]], predictions)


@pytest.mark.parametrize(
    ("task", "other"), [(Chunking(), ["B-per", "O"]), (Tagging(), ["b-per", "o"])], ids=repr
)
def test_gold_tags_that_share_nothing_with_the_model_are_refused(task, other):
    model = sp2rl.CPI(task).fit([["Ann", "ran"]] * 3, [["B-PER", "O"]] * 3)
    with pytest.raises(sp2rl.InputError, match=r"share no .*per'.*PER'"):
        model.evaluate([["Ann", "ran"]], [other])
    assert model.evaluate([["Ann", "ran"]], [["B-PER", "B-NEW"]])["examples"] == 1
