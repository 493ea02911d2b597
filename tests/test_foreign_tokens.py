"""Input that has nothing in common with the training data is refused, and unseen words are not."""

import pytest
from test_token_numbers import Labelling

import sp2rl
from sp2rl import CPI, InputError
from sp2rl.tasks import Chunking, Tagging

WORDS, LABELS = ["Ann", "sleeps", "well"], ["high", "low", "low"]
X, Y = (part[:200] for part in Chunking().sample_data("train"))


def fitted(task, token):
    return CPI(task, max_iter=1).fit([list(map(token, WORDS))] * 9, [LABELS] * 9)


@pytest.mark.parametrize("task", [Tagging(), Labelling()], ids=repr)
@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (lambda w: {"word": w}, lambda w: {"Word": w}, r"'Word=?'.* had 'word=?'"),
        (lambda w: [f"w={w}"], lambda w: [f"form={w}"], r"'form='.* had 'w='"),
        (lambda w: {"bias", f"w:{w}"}, lambda w: {"bias", w}, r"'(Ann|sleeps|well)'.* had 'w'"),
        (lambda w: {"size": len(w), "b": 1}, lambda w: {"n": len(w), "b": 1}, r"'n'.* had 'size'"),
        (lambda w: {"w": w, "n": len(w)}, lambda w: {"W": w, "n": len(w)}, r"'W=?'.* had 'w=?'"),
    ],
)
def test_other_keys_are_refused_wherever_the_example_stands(
    task, trained, given, message, tmp_path
):
    fitted(task, trained).save(tmp_path / "model")
    with pytest.raises(InputError, match=f"example 1 .*{message}"):
        sp2rl.load(tmp_path / "model", [Labelling]).predict(
            [list(map(trained, WORDS)), list(map(given, WORDS))]
        )


def test_strings_do_not_stand_in_for_the_dictionaries_of_training():
    with pytest.raises(InputError, match=r"'word='.* had 'word'"):
        fitted(Tagging(), lambda w: {"word": w}).predict([[["word=Ann"]]])


@pytest.mark.parametrize("task", [Tagging(), Labelling()], ids=repr)
@pytest.mark.parametrize(
    "token",
    [
        lambda w: {"word": w},
        lambda w: [f"w={w}"],
        lambda w: {w},
        lambda w: {w: 0.5},
        lambda w: {f"{w}:{len(w)}"},
    ],
)
def test_unseen_words_are_not_refused(task, token):
    outputs = fitted(task, token).predict([[token("Zoe")], [], [{}]])
    assert list(map(len, outputs)) == [1, 0, 1]


@pytest.fixture(scope="module")
def chunker(tmp_path_factory):
    path = tmp_path_factory.mktemp("chunker") / "model"
    CPI(Chunking(), max_iter=1).fit(X, Y).save(path)
    return sp2rl.load(path)


@pytest.mark.parametrize(
    ("x", "found"),
    [
        ([("The", "DET"), ("dog", "NOUN"), ("barks", "VERB")], "'DET', 'NOUN', 'VERB'"),
        ([(pos, word) for word, pos in max(X, key=len)], repr(max(X, key=len)[0][0])),
        ([("word", "_")] * 13, "'_'"),
    ],
)
def test_another_tag_set_is_refused(chunker, x, found):
    with pytest.raises(
        InputError, match=f"example 1 shares no tag in column 2.* has {found}.*'NN'"
    ):
        chunker.predict([X[0], x])


@pytest.mark.parametrize(
    "x",
    [
        [("zorp", "NN"), ("blix", "RARE"), ("quux", "RARER"), ("fnord", "RAREST")],
        [("et", "FW"), ("tu", "FW"), ("Brute", "FW")],
        [("(", "-LRB-"), ("www", "ADD"), (")", "-RRB-")],
        [("1", "LS"), ("oh", "UH")],
    ],
)
def test_a_few_rare_tags_are_not_refused(chunker, x):
    assert chunker.predict([x])[0] == chunker.predict([x, *X[:5]])[0]


def test_a_new_speaker_is_not_refused():
    def spoken(x, speaker):
        return [(*token, speaker) for token in x]

    model = CPI(Chunking(), max_iter=1).fit(
        [spoken(x, f"Speaker {'AB'[len(x) % 2]}") for x in X], Y
    )
    assert len(model.predict([spoken(X[0] * 13, "Speaker C")])[0]) == 13 * len(X[0])


def test_unseen_lemmas_are_not_refused():
    model = fitted(Tagging(), lambda w: (w, w.lower()[:4]))
    assert len(model.predict([[("mice", "mouse"), ("went", "go"), ("best", "good")]])[0]) == 3
