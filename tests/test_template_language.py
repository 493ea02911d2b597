"""One template language for sequences and for the parser: its spellings, attributes and errors."""

import numpy as np
import pytest

import sp2rl
from sp2rl import InputError
from sp2rl.search.batch import Batch
from sp2rl.search.contract import FeatureList
from sp2rl.tasks import Chunking, Parsing, Tagging

WORDS = ["Walking", "walking", "walked", "Talked", "talk-2", "Été", "a"]
TOKENS = [(word, pos, third) for word in WORDS for pos in "NV" for third in "xy"]
READINGS = {
    "word": lambda token: token[0],
    "lower": lambda token: token[0].lower(),
    "stem": lambda token: token[0].lower()[:5],
    "case": lambda token: (token[0][0].isupper(), "-" in token[0]),
    "prefix2": lambda token: token[0].lower()[:2],
    "suffix1": lambda token: token[0].lower()[-1:],
    "suffix": lambda token: token[0].lower()[-3:],
    "pos": lambda token: token[1],
    "column1": lambda token: token[0],
    "column2": lambda token: token[1],
    "column3": lambda token: token[2],
    "fine": lambda token: token[1:],
}


def prepared(task, X=None):
    """The batch of three-word sentences of the tokens, or of `X`."""
    X = X or [[token] * 3 for token in TOKENS]
    labels = [(2, "a"), (0, "root"), (2, "b")] if isinstance(task, Parsing) else ["B-A", "O", "B-B"]
    return Batch.for_training(task, X, [labels] * len(X))


def parser_features(template, X, actions):
    """For each sentence, the id of the template's feature in the state after `actions`."""
    task = prepared(Parsing(templates=[template]), X * 100).task
    inputs, ids = task.encode(X), []
    for example in range(len(X)):
        state, size = np.zeros(inputs.state_size, np.int64), inputs.max_features
        buffers = np.zeros(size, np.int32), np.zeros(size, np.float32), np.zeros(1, np.int64)
        out = FeatureList(*buffers, limit=inputs.n_shared)
        inputs.space.start(example, state)
        for action in actions:
            inputs.space.step(state, action)
        with np.errstate(over="ignore"):
            inputs.space.action_features(state, 0, out)
        ids.append(int(out.ids[0]))
    return ids


def assert_same_groups(ids, values):
    assert len(set(zip(ids, values, strict=True))) == len(set(ids)) == len(set(values)) > 1


@pytest.mark.parametrize("attribute", READINGS)
def test_a_sequence_reads_each_word_attribute(attribute):
    rows = prepared(Tagging(templates=[f"1.{attribute}"], history=0)).inputs.rows
    of_first_tokens = rows.ids.reshape(len(TOKENS), 3, 2)[:, 0, 1]
    assert_same_groups(of_first_tokens.tolist(), list(map(READINGS[attribute], TOKENS)))


@pytest.mark.parametrize("attribute", [*READINGS, "tag"])
@pytest.mark.parametrize(
    ("place", "actions", "word"), [("s0", [0], 0), ("b1", [0], 2), ("b0l", [0, 0, 1, 3], 1)]
)
def test_the_parser_reads_each_word_attribute_at_the_right_word(attribute, place, actions, word):
    X = [[token if i == word else TOKENS[0] for i in range(3)] for token in TOKENS]
    reading = READINGS[{"word": "lower", "tag": "pos"}.get(attribute, attribute)]
    ids = parser_features(f"{attribute}[{place}] case[s2]", X, actions)
    assert_same_groups(ids, list(map(reading, TOKENS)))


@pytest.mark.parametrize(
    "spellings",
    [
        ["pos[-1] word[1]", "-1.pos+1.word", "pos[-1] + word[+1]", " -1.pos  1.word bias"],
        ["tag[-2] suffix3[0]", "-2.tag+0.suffix"],
        ["span[-1] lower[span]", "-1.span span.lower"],
    ],
)
def test_spellings_of_a_sequence_template_give_the_same_features(spellings):
    first, *others = (prepared(Chunking(templates=[text])) for text in spellings)
    for other in others:
        assert other.task.features_.templates_ == first.task.features_.templates_
        assert spellings[0] in other.task.features_.templates_
        assert np.array_equal(other.inputs.rows.ids, first.inputs.rows.ids)
        assert np.array_equal(other.inputs.space.history.keys, first.inputs.space.history.keys)


@pytest.mark.parametrize(
    "spellings",
    [
        ["s0.word+b0.tag", "word[s0] tag[b0]", "lower[s0] + pos[b0]", "b0.column2 s0.lower"],
        ["depth+s0.gap+s0.suffix", "depth gap[s0] suffix3[s0]"],
        ["s0.case+b0.n_left", "case[s0] n_left[b0]"],
    ],
)
def test_spellings_of_a_parser_template_give_the_same_features(spellings):
    X = [[token] * 3 for token in TOKENS]
    first, *others = (parser_features(text, X, [0]) for text in spellings)
    assert others == [first] * len(others) and len(set(first)) > 1


@pytest.mark.parametrize("template", ["tag[-2] word[0]", "-2.tag+0.word"])
def test_exact_decoding_keeps_the_second_last_tag_if_a_template_reads_it(template):
    assert Tagging(templates=[template]).exact_variant().history is None
    assert Tagging(templates=[template.replace("2", "1")]).exact_variant().history == 1


def test_a_parser_learns_from_an_extra_attribute_and_stores_it(tmp_path):
    X = [[("Big", "T"), ("dog", "T")], [("big", "T"), ("Dog", "T")]] * 20
    Y = [[(0, "root"), (1, "a")], [(2, "a"), (0, "root")]] * 20
    task = Parsing(templates=["depth case[s0]", "depth s0.case b0.case"])
    sp2rl.CPI(task).fit(X, Y).save(tmp_path / "model")
    unseen = [[("Red", "T"), ("cat", "T")], [("red", "T"), ("Cat", "T")]]
    assert sp2rl.load(tmp_path / "model").predict(unseen) == Y[:2]


@pytest.mark.parametrize(
    ("task", "templates", "message"),
    [
        (Tagging, "word[0]", "must be a list"),
        (Parsing, "s0.word", "must be a list"),
        (Tagging, [3], "a template is text"),
        (Parsing, [" "], "a template is text"),
        (Tagging, ["wrd[-3]"], r"cannot read 'wrd\[-3\]'; did you mean 'word\[-3\]'"),
        (Tagging, ["0.lwer"], "cannot read '0.lwer'; did you mean '0.lower'"),
        (Parsing, ["wrod[s0]"], r"did you mean 'word\[s0\]'"),
        (Parsing, ["s0.word+"], "cannot read ''"),
        (Chunking, ["s0.word"], "cannot read 's0.word'.* places: an offset such as -1, span;"),
        (Tagging, ["word[span]"], r"cannot read 'word\[span\]'.* places: an offset such as -1;"),
        (Tagging, ["span[-1]"], r"cannot read .* other atoms are like tag\[-1\]$"),
        (Tagging, ["tag[0]"], r"cannot read 'tag\[0\]'"),
        (Parsing, ["word[0]"], r"cannot read 'word\[0\]'.* places: s0, s0l,"),
        (Parsing, ["s2.n_left"], "cannot read 's2.n_left'"),
        (Tagging, ["0.column4"], "reads column 4, but tokens have 3"),
        (Parsing, ["column4[s0]"], "reads column 4, but tokens have 3"),
        (Parsing, ["s0.tag s1.tag s2.tag b0.tag b1.tag"], "more than 4 parts"),
        (Parsing, [], "at least one template"),
    ],
)
def test_a_template_without_a_meaning_in_the_task_is_refused(task, templates, message):
    with pytest.raises(InputError, match=message):
        prepared(task(templates=templates))
