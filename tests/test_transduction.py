"""Transduction: its alignments, oracle, metrics and files."""

import copy
import random
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from language_walks import assert_exact, merged_states, zero_one
from rapidfuzz.distance import Levenshtein

import sp2rl
from sp2rl import InputError
from sp2rl.search.batch import Batch
from sp2rl.tasks import Transduction
from sp2rl.tasks.transduction.judge import distances


def edits_per_token(gold, output):
    return Levenshtein.distance(gold, output) / max(len(gold), 1)


def random_words(rng, letters, count, longest):
    return ["".join(rng.choices(letters, k=rng.randint(0, longest))) for _ in range(count)]


@pytest.fixture(scope="module")
def model():
    return sp2rl.CPI(Transduction(), max_iter=3).fit(*Transduction().sample_data())


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(
    ("loss", "reference"), [("edit_distance", edits_per_token), ("zero_one", zero_one)]
)
def test_the_oracle_is_exact_in_every_state(loss, reference, backwards):
    rng = random.Random(0)
    task = Transduction(loss=loss, backwards=backwards, max_choices=4)
    task = Batch.for_training(
        task, random_words(rng, "ab", 30, 3), random_words(rng, "xyz", 30, 5)
    ).task
    assert len({len(run) for run in task.rewrites_.runs_}) > 2
    X, Y = random_words(rng, "ab", 25, 3), random_words(rng, "xyzxyz!", 25, 5)
    assert_exact(Batch.of(task, [*X, "a?", "?b"], [*Y, "x?", "yz"]), reference)
    several = [set(random_words(rng, "xyz", rng.randint(1, 3), 5)) for _ in X]
    assert_exact(
        Batch.of(task, X, several), lambda golds, output: min(reference(g, output) for g in golds)
    )


def test_the_oracle_is_exact_where_symbols_are_copied():
    task = Batch.for_training(Transduction(), ["abc", "cab", "bca"], ["abcs", "cabs", "bc"]).task
    assert_exact(Batch.of(task, ["aqc", "qq", "b"], ["aqcs", "qr", ""]), edits_per_token)


def test_equal_keys_mean_equal_futures():
    X, Y = ["ab", "ba", "a", "b", "bbbb"], ["xz", "zy", "x", "z", "zzzz"]
    task = Batch.for_training(Transduction(backwards=False), X, Y).task
    assert merged_states(Batch.of(task, ["abbbb"], ["xzzzz"]), 0, edits_per_token) > 0


def test_alignment_finds_each_letter_s_sounds_and_the_vowels(model):
    task = model.task_
    assert [task.output(letter, [0]) for letter in "xhb"] == [["k", "s"], [], ["b"]]
    vowels = zip(task.rewrites_.symbols_, task.vowels_, strict=False)
    assert set("aeiou") <= {letter for letter, is_vowel in vowels if is_vowel} <= set("aeioubc")


def test_it_learns_and_takes_any_input(model):
    assert model.evaluate(*Transduction().sample_data("dev"))["sequence_error_rate"] < 0.2
    assert model.predict(["Bix", "bÏx", list("bix"), ""]) == [list("biks")] * 3 + [[]]
    assert model.predict([]) == [] and model.predict([""]) == [[]]


def test_text_comes_back_as_text_and_unseen_symbols_are_copied():
    X = [word for word in random_words(random.Random(1), "abcde", 200, 9) if len(word) > 3]
    model = sp2rl.CPI(Transduction(), max_iter=2).fit(X, [word + "en" for word in X])
    assert model.predict(["aZbéc", unicodedata.normalize("NFD", "ébc")]) == ["aZbécen", "ébcen"]


def test_a_rare_unknown_symbol_shows_in_the_output_and_a_common_one_is_refused(model, write):
    X = Transduction().sample_data("dev")[0]
    assert model.predict([*X, "b☃ix"]) == [*model.predict(X), list("b☃iks")]
    with pytest.raises(InputError, match=r"example 1: .*'☃' of 'b☃ix'"):
        model.predict(["bix", "b☃ix"])
    with pytest.raises(InputError, match=r"data, line 4: .*'д' of 'дом'"):
        list(model.task_.annotate(write(";;; words\nbix\n\nдом\n"), model.predict))


def test_a_rare_symbol_at_the_end_of_a_long_file_is_not_refused(model, write):
    path = write("bixa\n" * 10_000 + "b☃ix\n")
    assert "".join(model.task_.annotate(path, model.predict)).endswith("b☃ix\tb ☃ i k s\n")


def test_a_model_of_little_data_expects_unknown_symbols():
    model = sp2rl.CPI(Transduction()).fit(["ab", "cb", "db"], ["AB", "CB", "DB"])
    assert model.predict(["xb"]) == ["xB"]


def test_a_model_that_copies_refuses_another_script():
    model = sp2rl.CPI(Transduction()).fit(["abc", "cab"], ["abcs", "cabs"])
    with pytest.raises(InputError, match="never saw the symbol 'д'"):
        model.predict(["дом"] * 10)


def test_a_capital_is_not_copied_into_a_transcription():
    X = random_words(random.Random(2), "abdimo", 80, 6)
    model = sp2rl.CPI(Transduction()).fit(X, [f"/{x.replace('a', 'ɑ')}/" for x in X])
    assert model.task_.rewrites_.copying and model.predict(["BIDA"]) == ["/bidɑ/"]


def inflected(lemma, features):
    """Suffixes, a circumfix, and a change of the stem."""
    stem = lemma[:-2]
    return {
        "V;PST;SG": f"{stem}te",
        "V;PST;PL": f"{stem}tenlarımız",
        "V.PTCP": f"ge{stem}t",
        "V;SBJV": stem.replace("a", "ä") + "e",
    }[features]


def paradigms(seed, count):
    rng = random.Random(seed)
    stems = ["".join(rng.choices("bdklmprsaaou", k=rng.randint(4, 7))) for _ in range(count)]
    bundles = rng.choices(["V;PST;SG", "V;PST;PL", "V.PTCP", "V;SBJV"], k=count)
    X = [{"input": f"{stem}en", "features": f} for stem, f in zip(stems, bundles, strict=True)]
    return X, [inflected(*x.values()) for x in X]


def test_features_condition_the_output(tmp_path):
    sp2rl.CPI(Transduction()).fit(*paradigms(0, 400)).save(tmp_path / "model")
    model = sp2rl.load(tmp_path / "model")
    assert model.evaluate(*paradigms(1, 200))["sequence_error_rate"] < 0.03
    asked = [{"input": "Øžxen", "features": f} for f in ("V.PTCP", ["PL", "V", "PST"], "PST;SG")]
    assert model.predict(asked) == ["geØžxt", "Øžxtenlarımız", "Øžxte"]
    with pytest.raises(InputError, match="never saw the feature 'FUT'"):
        model.predict([{"input": "balen", "features": "V;FUT"}])
    with pytest.raises(InputError, match="inputs have features"):
        model.predict(["balen"])


def test_features_condition_an_output_that_copies_nothing():
    X = random_words(random.Random(3), "abc", 200, 6)
    X = [{"input": x, "features": ["UK", "US"][n % 2]} for n, x in enumerate(X)]
    Y = [[x["features"] if s == "a" else s.upper() for s in x["input"]] for x in X]
    assert sp2rl.CPI(Transduction()).fit(X[:160], Y[:160]).predict(X[160:]) == Y[160:]


def test_going_on_learns_new_symbols_and_rewritings(model):
    old = copy.deepcopy(model.task_.rewrites_.fitted_attributes())
    X, Y = ["baß", "ßim", "hob", "HIM"] * 5, ["b a s s", "s s i m", "χ o b", "χ i m"] * 5
    Y = list(map(str.split, Y))
    tuned = sp2rl.StructuredPA(Transduction(), init=model, beam=1).fit(X, Y)
    assert tuned.predict([*X, "loß"]) == [*Y, list("loss")]
    assert tuned.task_.rewrites_.symbols_ == [*old["symbols_"], "ß"]
    assert model.task_.rewrites_.fitted_attributes() == old


def test_going_on_learns_new_features():
    X, Y = paradigms(0, 200)
    old = sp2rl.CPI(Transduction()).fit(X, Y)
    more = [x | {"features": "V;FUT"} for x in X]
    gold = [f"wird {x['input']}" for x in X]
    tuned = sp2rl.StructuredPA(Transduction(), init=old, beam=1).fit(more[:50], gold[:50])
    assert tuned.predict(more[50:]) == gold[50:]


def test_the_nearest_reference_is_scored():
    scores = Transduction().metrics([{"/abcd/", "/xy/"}, {"/p/", "/q/"}], ["/abc/", "/q/"])
    assert scores == {"sequence_error_rate": 1 / 2, "token_error_rate": 1 / 5}
    with pytest.raises(InputError, match="2 gold outputs but 1"):
        Transduction().metrics(["a", "b"], ["a"])


def test_long_outputs_align():
    X, Y = ["ab", "ba", "a" * 300], [list("xxxxxxy"), list("yxxxxxx"), list("xxx" * 300)]
    rewrites = Batch.for_training(Transduction(), X, Y).task.rewrites_
    assert len(rewrites.runs_[rewrites.choices_[0][0]]) == 3


@given(st.lists(st.tuples(st.text("abc", max_size=8), st.text("abc", max_size=8)), min_size=1))
def test_metrics_agree_with_rapidfuzz(pairs):
    Y, predictions = map(list, zip(*pairs, strict=True))
    edits = [Levenshtein.distance(*pair) for pair in pairs]
    assert distances(Y, predictions).tolist() == edits
    assert Transduction().metrics(Y, predictions) == {
        "sequence_error_rate": np.count_nonzero(edits) / len(pairs),
        "token_error_rate": sum(edits) / max(sum(map(len, Y)), 1),
    }


def test_describe_shows_progress_and_choices(model):
    assert model.task_.describe("abx", np.array([0], np.int32)) == "a [b] x/k+s\n0: b  1: ə"


_TOKENS = st.lists(st.text("aɔ̰#\u00a0😀", min_size=1).filter(str.strip), min_size=1, max_size=4)


@given(
    st.lists(st.tuples(_TOKENS, _TOKENS), min_size=1), st.sampled_from(["\n", "\r\n", "\t\n \n"])
)
def test_written_pairs_are_read_back(tmp_path_factory, pairs, end):
    path = tmp_path_factory.getbasetemp() / "pairs.tsv"
    pairs = [(x, [unicodedata.normalize("NFC", token) for token in y]) for x, y in pairs]
    path.write_bytes(
        end.join(f"{' '.join(x)} \t{'  '.join(y)}" for x, y in pairs).encode("utf-8-sig")
    )
    assert list(zip(*Transduction(split="words").read(path), strict=True)) == pairs


def test_a_header_is_skipped_quotes_come_off_and_a_title_is_refused(tmp_path):
    (tmp_path / "a").write_text('Word\tIPA\n"a""b"\t"x y"\n"\t"\nh\t\n')
    assert Transduction().read(tmp_path / "a") == (['a"b', '"', "h"], [["x", "y"], ['"'], []])
    (tmp_path / "a").write_text("My words\t\nab\tx y\n")
    with pytest.raises(InputError, match=r"line 1: .*title"):
        Transduction().read(tmp_path / "a")


def test_annotate_needs_no_gold_and_keeps_lines(tmp_path, model):
    (tmp_path / "a").write_text("bix\tw r o n g\n\nbix")
    assert (
        "".join(model.task_.annotate(tmp_path / "a", model.predict))
        == "bix\tb i k s\n\nbix\tb i k s\n"
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("b b", "no tab"),
        ("\tb", "input before"),
        ("b\tb\tV", "two columns"),
        ("b" * 1001 + "\tb", "limit"),
    ],
    ids=range(4),
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "a").write_text(f"a\ta\n{line}\n")
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        Transduction().read(tmp_path / "a")


@pytest.mark.parametrize("x", [7, None, {"a"}, {"a": 1}, [["a"]], "a" * 1001], ids=range(6))
def test_bad_inputs_are_refused(model, x):
    with pytest.raises(InputError):
        model.predict([x])


def test_too_much_to_align_is_refused_at_once():
    with pytest.raises(InputError, match="limit of 250,000,000"):
        sp2rl.CPI(Transduction()).fit(["a" * 1000] * 300, ["b" * 1000] * 300)
