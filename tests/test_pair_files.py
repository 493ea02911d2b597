"""Lexicons and tables of inflections, laid out as their projects lay them out."""

import unicodedata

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
    with pytest.raises(InputError, match="line 1: training never saw the symbol ' '"):
        annotated(model, write("tuk nep\n"))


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
