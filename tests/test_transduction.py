"""Transduction: its alignments, oracle, metrics and files."""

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
from sp2rl.losses.edit_distance import distances
from sp2rl.search.batch import Batch
from sp2rl.tasks import Transduction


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
    X, Y = random_words(rng, "aabb?", 25, 3), random_words(rng, "xyzxyz!", 25, 5)
    assert_exact(Batch.of(task, X, Y), reference)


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
    assert model.predict(["Bix", "b☃ix", "", list("bix")]) == [list("biks")] * 2 + [
        [],
        list("biks"),
    ]
    assert model.predict([]) == [] and model.predict([""]) == [[]]


def test_text_comes_back_as_text_and_unseen_symbols_are_copied():
    X = [word for word in random_words(random.Random(1), "abcde", 200, 9) if len(word) > 3]
    model = sp2rl.CPI(Transduction(), max_iter=2).fit(X, [word + "en" for word in X])
    assert model.predict(["aZbéc", unicodedata.normalize("NFD", "ébc")]) == ["aZbécen", "ébcen"]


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


@pytest.mark.parametrize("x", [7, None, {"a"}, [["a"]], "a" * 1001], ids=range(5))
def test_bad_inputs_are_refused(model, x):
    with pytest.raises(InputError):
        model.predict([x])


def test_too_much_to_align_is_refused_at_once():
    with pytest.raises(InputError, match="limit of 250,000,000"):
        sp2rl.CPI(Transduction()).fit(["a" * 1000] * 300, ["b" * 1000] * 300)
