"""Lexicons and tables of inflections, laid out as their projects lay them out."""

import unicodedata
from itertools import permutations

import pytest

import sp2rl
from sp2rl import InputError
from sp2rl.data import findings
from sp2rl.tasks import Transduction

WORDS = ["tuk", "nep", "kén"]
PHONES = [["T", "UW1", "K"], ["N", "EH1", "P"], ["K", "EH1", "N"]]
FORMS = [("tuken", "tukte", "V;PST"), ("nepen", "hat genept", "V;PRF"), ("kén", "kéne", "N;PL")]


def lines(pattern, top=""):
    rows = zip(WORDS, map(" ".join, PHONES), strict=True)
    return top + "".join(pattern.format(*row) + "\n" for row in rows)


LEXICONS = {
    "wikipron": lines("{}\t{}"),
    "cmudict 0.7b": lines("{}  {}", ";;; # a comment\n;;;\n"),
    "cmudict.dict": lines("{}(2) {} # place, old"),
    "kaldi": lines("{} {}", "!SIL SIL\n<unk> SPN\n"),
    "kaldi with probabilities": lines("{} 0.5 {}").replace("0.5", "1", 1),
    "mfa": lines("{}\t0.99\t0.2\t1.0\t1.0\t{}", "[bracketed]\tspn\n"),
    "tabs and spaces": lines("{}  {}").replace("  ", "\t", 1),
    "counts": lines("{}\t{}\t3"),
    "csv": lines("{},{}", "Word,Phones\n,\n"),
    "quoted csv": lines('"{}";"{}"'),
    "header": lines("{} {}", "# my words\nword pronunciation\n"),
}


@pytest.fixture(scope="module")
def model():
    return sp2rl.CPI(Transduction()).fit(WORDS, PHONES)


def annotated(model, path, **options):
    return "".join(model.task_.annotate(path, model.predict, **options))


@pytest.mark.parametrize("kind", LEXICONS)
def test_a_lexicon_is_read_in_any_layout(model, write, kind):
    path = write(LEXICONS[kind])
    assert Transduction().read(path) == model.task_.read(path) == (WORDS, PHONES)


@pytest.mark.parametrize("kind", ["cmudict 0.7b", "kaldi with probabilities", "quoted csv"])
def test_predict_takes_the_first_field_of_a_lexicon(model, write, kind):
    assert annotated(model, write(LEXICONS[kind])) == LEXICONS["wikipron"]


def test_case_composition_and_numbers_of_variants_do_not_change_a_prediction(model, write):
    text = unicodedata.normalize("NFD", "KÉN(2)")
    assert annotated(model, write(text)) == f"{text}\tK EH1 N\n"


def test_a_phrase_is_not_taken_for_a_word_and_its_phones(write):
    model = sp2rl.CPI(Transduction()).fit([*WORDS, "tukk", "kén", "ép", "u"], [*PHONES, *"TKPU"])
    assert annotated(model, write("tuk nep\n")).startswith("tuk nep\t")


def test_the_format_beats_what_a_file_looks_like(write):
    path = write("f(2)\tf # two\nf(2)\tf 2\n")
    assert Transduction().read(path, format="pairs") == (
        ["f(2)"] * 2,
        [["f", "#", "two"], ["f", "2"]],
    )
    path = write("tuk\tT\tUW1\tK\nnep\tN\tEH1\tP\n")
    with pytest.raises(InputError, match=r"line 1: .*--format"):
        Transduction().read(path)
    assert Transduction().read(path, format="lexicon") == (WORDS[:2], PHONES[:2])
    with pytest.raises(InputError, match="did you mean 'lexicon'"):
        Transduction().read(path, format="lexikon")


def test_a_boundary_between_words_is_no_comment(write):
    X, Y = Transduction().read(write(lines("{}\t{}") + "tuk nep\tT UW1 K # N EH1 P\n"))
    assert (X[-1], Y[-1]) == ("tuk nep", [*PHONES[0], "#", *PHONES[1]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Pronouncing dictionary\n" + lines("{} {}") * 10, "title"),
        (lines("{1}\t{0}", "phones\tword\n"), "output first"),
        (lines("{}\t{}\tchecked"), "--format"),
        (lines("{}\tV;PST"), "features but no output"),
    ],
    ids=range(4),
)
def test_a_file_that_could_be_misread_is_refused(write, text, cause):
    with pytest.raises(InputError, match=f"line 1: .*{cause}"):
        Transduction().read(write(text))


def test_the_pronunciations_of_a_word_make_one_example(write):
    path = write("tuk\t/tuk/, /tʊk/\nnep\t/nɛp/\nkén\t/ken/\nnep(2)\t/nep/\n")
    with findings.collected() as found:
        X, Y = Transduction().read(path)
    assert (WORDS, [{"/tuk/", "/tʊk/"}, {"/nɛp/", "/nep/"}, "/ken/"]) == (X, Y)
    assert "2 of the inputs with several right outputs" in found


def test_running_text_keeps_every_line(write):
    assert Transduction().read(write("u\tyou\n" * 5 + "u\tu\n"))[1] == ["you"] * 5 + ["u"]


def test_unspaced_outputs_are_text_unless_told_otherwise(write):
    path = write("дом\tdom\nновый год\tnovyy god\n")
    assert Transduction().read(path)[1] == ["dom", "novyy god"]
    assert Transduction(output_split="tokens").read(path)[1] == [["dom"], ["novyy", "god"]]


@pytest.mark.parametrize(
    ("gold", "covered", "written"),
    [
        ("{0}\t{1}\t{2}", "{0}\t{2}", "{0}\t{1}\t{2}"),
        ("{0}\t{1}\t{2}", "{0}\t\t{2}", "{0}\t{1}\t{2}"),
        ("{0}\t{2}\t{1}", "{0}\t{2}\twrong", "{0}\t{2}\t{1}"),
        ("{0},{1},{2}", "{0},{2}", "{0}\t{1}\t{2}"),
    ],
)
def test_inflections_are_read_and_written_in_either_order(write, gold, covered, written):
    def text(pattern):
        return "".join(pattern.format(*row) + "\n" for row in FORMS)

    X, Y = Transduction().read(write(text(gold)))
    assert [(x["input"], y, x["features"]) for x, y in zip(X, Y, strict=True)] == FORMS
    model = sp2rl.CPI(Transduction()).fit(X, Y)
    assert annotated(model, write(text(covered))) == text(written)
    with pytest.raises(InputError, match="line 1: no features"):
        annotated(model, write("tuken\n"))


SPELLINGS = list(map("".join, permutations("tuké", 3)))


def sounds(word):
    return word.replace("é", "ɛ").replace("k", "ʔ")


def table(pattern):
    """A line for each of 24 words, with its sounds `s`, the same as `text`, and numbers."""
    return "".join(
        pattern.format(w=w, s=" ".join(sounds(w)), text=sounds(w), n=n, person=n % 3 + 1) + "\n"
        for n, w in enumerate(SPELLINGS)
    )


def trained(write, text):
    return sp2rl.CPI(Transduction(), max_iter=2).fit(*Transduction().read(write(text)))


def inputs_of(text):
    return [line.split("\t")[0] for line in text.splitlines()]


@pytest.mark.parametrize("output", ["{s}", "{text}"])
@pytest.mark.parametrize(
    "text",
    ["tuk két\n", "tu t u\n", "tu t u\nkét\ntuk\n", "Ku Tut\nKé Tu\ntu tu\n", "t,u\n", "tu  tu\n"],
    ids=range(6),
)
def test_predict_keeps_a_whole_line_or_asks_for_the_format(write, output, text):
    model = trained(write, table("{w}\t" + output))
    try:
        assert inputs_of(annotated(model, write(text))) == text.splitlines()
    except InputError as error:
        assert "--format" in str(error)


def test_a_model_of_phrases_takes_phrases_and_lexicons(write):
    model = trained(write, table("{w} {w}\t{text} {text}"))
    phrases = table("{w} tut")
    assert inputs_of(annotated(model, write(phrases))) == phrases.splitlines()
    for pattern in ("{w} {text}", "{w},{text}"):
        assert inputs_of(annotated(model, write(table(pattern)))) == SPELLINGS


def test_the_format_settles_a_line_that_has_two_readings(write):
    model, path = trained(write, table("{w}\t{s}") + "tu ku\tt u ʔ u\n"), write("tu t u\n" * 3)
    with pytest.raises(InputError, match="--format lexicon for the first, or pairs"):
        annotated(model, path)
    assert inputs_of(annotated(model, path, format="lexicon")) == ["tu"] * 3
    assert inputs_of(annotated(model, path, format="pairs")) == ["tu t u"] * 3


def test_a_number_is_not_cut_at_its_comma(write):
    model = sp2rl.CPI(Transduction()).fit(["12", "20"], [["one", "two"], ["two", "oh"]])
    assert inputs_of(annotated(model, write("1,200\n"))) == ["1,200"]


def test_a_phrase_in_a_lexicon_needs_a_wider_gap(write):
    model = trained(write, table("{w}\t{s}"))
    with pytest.raises(InputError, match="line 25: the second word may belong to the input"):
        annotated(model, write(table("{w} {s}") + "tu ku t u ʔ u\n"))
    X, Y = Transduction().read(write(table("{w}  {s}") + "tu ku  t u ʔ u\n"))
    assert (X[-1], Y[-1]) == ("tu ku", ["t", "u", "ʔ", "u"])


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{w} [{w}] {s}", "the second field"),
        ("{n} {w} {s}", "the second field"),
        ("{w} = {s}", "the second field"),
        ("{w} {s} {n}", "the last field"),
        ("{w} {w}s N;PL", "the second field"),
        ("{w}{w} {w}{w}s N;PL", "more than two fields"),
        ("{w}|{s}", r"every input has '\|'"),
        ('{{"word": "{w}", "phones": "{s}"}}', "every input has '{'"),
        ('["{w}","{s}"]', r"every input has '\['"),
        ("{w}\t{w}s\t{person}", "numbers such as 1, 2, 3"),
    ],
)
def test_a_file_that_is_no_plain_lexicon_is_refused(write, pattern, cause):
    with pytest.raises(InputError, match=f"{cause}.*--format"):
        Transduction().read(write(table(pattern)))


@pytest.mark.parametrize("gap", ["\t", " ", ","])
def test_the_format_makes_features_of_a_third_field(write, gap):
    path = write(table(gap.join(["{w}", "{w}s", "{person}"])))
    X, Y = Transduction().read(path, format="unimorph")
    assert (X[1], Y[1]) == ({"input": "tué", "features": "2"}, "tués")


def test_what_is_left_out_is_told(write):
    counted = table("{w}\t{s}\t1").replace("\t1", "\t2", 5)
    with findings.collected() as found:
        assert Transduction().read(write("word\tipa\tcount\n" + counted))[0] == SPELLINGS
    assert {"line 1 is a header", "columns of numbers are left out"} <= set(found)
    with pytest.raises(InputError, match=r"line 1: .*header"):
        Transduction().read(write("ortho\tphon\n" + table("{w}\t{s}")))
