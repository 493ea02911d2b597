"""Word ordering: BLEU, its oracles, the language model, and what must not leak."""

import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from language_walks import assert_exact, merged_states, walk, zero_one

import sp2rl
from sp2rl import InputError
from sp2rl.policies import OraclePolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch
from sp2rl.tasks import WordOrdering
from sp2rl.tasks.ordering.bleu import corpus_bleu
from sp2rl.tasks.ordering.ngrams import count_ngrams, without_sentences

_SMOOTHED = sacrebleu.BLEU(tokenize="none", smooth_method="add-k", effective_order=True)


def bleu_loss(gold, output):
    return 1 - _SMOOTHED.sentence_score(" ".join(output), [" ".join(gold)]).score / 100


def misplaced(gold, output):
    return np.mean([one != other for one, other in zip(gold, output, strict=True)])


def batch_of(texts, **settings):
    Y = list(map(list, texts))
    return Batch.for_training(WordOrdering(**settings), list(map(sorted, Y)), Y)


@pytest.fixture(scope="module")
def model():
    return sp2rl.CPI(WordOrdering(), max_iter=3).fit(*WordOrdering().sample_data())


@pytest.mark.parametrize("text", ["a", "ba", "cab", "dbace", "abaca", "abcabd", "aabbab"])
def test_the_loss_is_sacrebleu_s_and_the_oracle_is_near_the_best(text):
    batch = batch_of([text])
    visits = walk(batch, 0, bleu_loss)[0]
    assert batch.oracle == "approximate"
    misses = [np.array(v.least)[v.costs == v.costs.min()].max() - min(v.least) for v in visits]
    assert np.mean(misses) <= np.mean([max(v.least) - min(v.least) for v in visits]) / 4
    if len(set(text)) == len(text):
        assert all(np.allclose(visit.costs, visit.least) for visit in visits)


def test_the_oracle_rebuilds_sentences_with_repeated_words():
    rng = random.Random(0)
    batch = batch_of(["".join(rng.choices("abcd", k=rng.randint(0, 25))) for _ in range(300)])
    assert roll_out(batch, OraclePolicy()).losses.max() == 0


@pytest.mark.parametrize(("loss", "reference"), [("hamming", misplaced), ("zero_one", zero_one)])
def test_the_plain_losses_have_exact_oracles(loss, reference):
    assert_exact(batch_of(["a", "dbace", "abaca", "abcabc"], loss=loss), reference)


def test_equal_keys_mean_equal_futures():
    assert merged_states(batch_of(["abcccc"]), 0, bleu_loss) > 0


_SENTENCE = st.lists(st.sampled_from("ab"), min_size=3, max_size=12)


@given(st.lists(st.tuples(_SENTENCE, _SENTENCE), min_size=1))
def test_corpus_bleu_agrees_with_sacrebleu(pairs):
    Y, predictions = zip(*pairs, strict=True)
    expected = sacrebleu.corpus_bleu(
        list(map(" ".join, predictions)), [list(map(" ".join, Y))], "none", tokenize="none"
    )
    assert corpus_bleu(Y, predictions) == pytest.approx(expected.score / 100)


def test_each_version_of_the_language_model_sums_to_one_and_ignores_what_it_leaves_out():
    rng, starts = np.random.default_rng(0), np.arange(0, 101, 5)
    words = rng.integers(1, 5, 100).astype(np.int32)
    whole = count_ngrams(starts, words, 6)
    both = without_sentences(whole, starts, words, np.arange(20) >= [[10], [20]])
    assert np.array_equal(both.shares[:, 1], whole.shares[:, 0])
    half = count_ngrams(starts[:11], words[:50], 6)

    def chances(ngrams, version, history):
        found = [ngrams.unigram(version, word) for word in range(6)]
        for length in range(1, 4):
            node = 0
            for word in history[-length:]:
                node = ngrams.child(node, word)
            found = [ngrams.chance(version, node, *pair) for pair in enumerate(found)]
        return found

    for history in rng.integers(0, 6, (60, 3)).tolist() + words[:99].reshape(-1, 3).tolist():
        assert sum(chances(both, 1, history)) == pytest.approx(1, abs=1e-5)
        assert chances(both, 0, history) == pytest.approx(chances(half, 0, history))


def test_a_training_bag_does_not_see_its_own_ngrams():
    others = ["abcd", "abdc", "bacd"] * 3
    spaces = [batch_of([text, *others]).inputs.space for text in ("abc", "cba")]
    first, second = (space.bags.pairs[: space.bags.pair_starts[1]] for space in spaces)
    assert np.array_equal(first, second)


def pairs_of(inputs):
    bags = inputs.space.bags
    return [bags.pairs[first:end] for first, end in pairwise(bags.pair_starts)]


def test_only_the_sentences_that_a_model_has_seen_are_held_out(model):
    (X, Y), task = WordOrdering().sample_data(), model.task_
    unseen = [y for y in WordOrdering().sample_data("dev")[1] if sorted(y) not in X][:20]
    mixed = [*Y[:20], *unseen]
    expected = pairs_of(WordOrdering().prepare(X, Y))[:20] + pairs_of(task.encode(unseen))
    np.testing.assert_equal(pairs_of(task.encode_with_gold(mixed, mixed)), expected)
    np.testing.assert_equal(pairs_of(Batch.extending(task, mixed, mixed)[0].inputs), expected)


def test_a_released_model_holds_out_its_sentences_too():
    """Its file has no sentences, and its n-grams only as chances."""
    task = sp2rl.load(Path(__file__).with_name("released") / "v1-ordering-sentences.sp2rl").task_
    X, Y = (part[:150] for part in WordOrdering().sample_data())
    unseen = [y[::-1] for y in WordOrdering().sample_data("dev")[1] if len(y) > 6][:20]
    expected = pairs_of(WordOrdering().prepare(X, Y)) + pairs_of(task.encode(unseen))
    np.testing.assert_equal(pairs_of(task.encode_with_gold(X + unseen, Y + unseen)), expected)


def test_going_on_learns_new_words(model):
    rng, words = random.Random(0), [f"{letter}qq" for letter in "ufkzbmdw"]
    Y = [sorted(rng.sample(words, 4), key=words.index) for _ in range(150)]
    tuned = sp2rl.StructuredPA(WordOrdering(), init=model, beam=1).fit(Y[:100], Y[:100])
    assert tuned.evaluate(Y[100:], Y[100:])["exact_match"] > 0.9
    assert not model.task_.lexicon_.later_words_


def test_metrics_refuse_unequal_numbers_of_outputs():
    with pytest.raises(InputError, match="2 gold outputs but 1"):
        WordOrdering().metrics([["a"], ["b"]], [["a"]])


def test_it_learns_and_the_input_order_makes_no_difference(model):
    X, Y = WordOrdering().sample_data("dev")
    assert model.evaluate(X, Y)["bleu"] > 0.2
    predictions = model.predict(Y)
    assert (
        predictions == model.predict([y[::-1] for y in Y]) == model.predict(list(map(Counter, Y)))
    )
    assert list(map(sorted, predictions)) == X
    assert model.predict([["?", "!", "??"], []]) == model.predict([["??", "!", "?"], []])
    assert model.predict([]) == []


def test_describe_lists_what_is_left(model):
    assert (
        model.task_.describe(list("cabab"), np.array([1], np.int32))
        == "b\nbag: 0: a ×2  1: b  2: c"
    )


_WORDS = st.lists(st.text("aé#\u00a0😀", min_size=1).filter(str.strip), min_size=1, max_size=5)


@given(
    st.lists(_WORDS, min_size=1), st.sampled_from(["\n", "\r\n", " \n\t\n"]), st.sampled_from(" \t")
)
def test_written_sentences_are_read_back(tmp_path_factory, Y, end, gap):
    path = tmp_path_factory.getbasetemp() / "sentences.txt"
    path.write_bytes(end.join(map(gap.join, Y)).encode("utf-8-sig"))
    assert WordOrdering().read(path) == (list(map(sorted, Y)), Y)


def test_annotate_keeps_lines(tmp_path, model):
    (tmp_path / "a").write_text("b a c\n\nc b a")
    first, blank, last = "".join(model.task_.annotate(tmp_path / "a", model.predict)).splitlines()
    assert (first, blank, sorted(first.split())) == (last, "", list("abc"))


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ("a b", ["a", "b"], "list of words"),
        (["a", 1], ["a", 1], "must be text"),
        (["a", "b"], ["a", "c"], "words of the input"),
        (["a"] * 501, ["a"] * 501, "limit"),
    ],
)
def test_bad_examples_are_refused(x, y, cause):
    with pytest.raises(InputError, match=f"example 0.*{cause}"):
        sp2rl.CPI(WordOrdering()).fit([x], [y])


def test_both_encodings_of_an_accent_are_one_word():
    forms = ["caf\u00e9", "cafe\u0301"]
    for form in forms:
        (task := WordOrdering()).prepare([[form]] * 3, [[form]] * 3)
        assert task.lexicon_.ids([*forms, "other"]).tolist() == [2, 2, 1]
