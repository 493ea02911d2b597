"""Columns that are neither the word nor an input, and short files for a trained model."""

import pytest
from test_token_files import SENTENCES, X, Y, annotated, text_of, trained

from sp2rl import InputError
from sp2rl.cli.main import run
from sp2rl.tasks import Chunking, Tagging

TAGS = ["O", "B-PER", "I-PER", "B-LOC"]
ANNOTATIONS = {
    "nested, with -": lambda word, tag: "B-TOWN" if word == "Osk" else "-",
    "nested, with _": lambda word, tag: "B-NAME" if word == "Ada" else "_",
    "nested, or empty": lambda word, tag: "B-NAME" if word == "Ada" else "",
    "link": lambda word, tag: "--" if tag == "O" else f"Q{len(word)}",
    "number of the tag": lambda word, tag: TAGS.index(tag),
}


def table(row, head="", end="\n"):
    """`row` gives a token's cells from its sentence's number, its own, its word and its tag."""
    return head + "".join(
        "".join("\t".join(map(str, row(s, n, *token))) + "\n" for n, token in enumerate(tokens))
        + end
        for s, tokens in enumerate(SENTENCES)
    )


@pytest.mark.parametrize("name", ANNOTATIONS)
@pytest.mark.parametrize("tag_column", [2, 3])
def test_other_annotation_is_an_input_only_on_request(write, name, tag_column):
    def row(s, n, word, tag):
        other = ANNOTATIONS[name](word, tag)
        return (word, tag, other) if tag_column == 2 else (word, other, tag)

    path = write(table(row))
    assert Chunking(tag_column=tag_column).read(path) == (X, Y)
    assert (
        len(Chunking(tag_column=tag_column, feature_columns=5 - tag_column).read(path)[0][0][0])
        == 2
    )
    assert (
        annotated(trained(Chunking(tag_column=tag_column), path), write(text_of("{word}")))[0] == X
    )


def test_a_flag_before_the_tag_is_an_input_and_one_after_it_is_not(write):
    def flag(word):
        return "CAP" if word[0].isupper() and word != "Quill" else "O"

    path = write(table(lambda s, n, word, tag: (word, flag(word), tag, len(word))))
    flagged = [[(word, flag(word)) for (word,) in x] for x in X]
    assert Chunking().read(path) == Chunking(tag_column=3).read(path) == (flagged, Y)


@pytest.mark.parametrize(
    "first",
    [
        lambda s, n: "es",
        lambda s, n: ("news", "blog")[s % 2],
        lambda s, n: "x" if n == 4 == s else "_",
    ],
)
def test_a_column_that_hardly_changes_within_sentences_is_not_the_word(write, first):
    path = write(table(lambda s, n, word, tag: (first(s, n), word, tag)))
    assert Chunking().read(path) == trained(Chunking(), path).read(path) == (X, Y)


@pytest.mark.parametrize(
    "other",
    [lambda s, n, tag: TAGS.index(tag), lambda s, n, tag: (6 * s + n) // 9],
    ids=["tag", "line"],
)
def test_other_ids_do_not_cut_sentences(write, other):
    head = "sentence_id\tother_id\tword\tlabel\n"
    path = write(table(lambda s, n, word, tag: (s, other(s, n, tag), word, tag), head, end=""))
    assert Chunking().read(path) == (X, Y)
    path = write(
        table(lambda s, n, word, tag: (word, tag, other(s, n, tag)), "word\tlabel\tother_id\n")
    )
    assert Chunking().read(path) == (X, Y)


def test_a_new_document_ends_a_sentence_of_the_same_number(write):
    head = "doc_id\tsentence_id\tword\tlabel\n"
    assert Chunking().read(write(text_of("d{s}\t0\t{word}\t{tag}", head, end=""))) == (X, Y)


@pytest.mark.parametrize("feature", ["", " big"])
def test_rising_numbers_may_be_the_words(write, feature):
    numbers = [[str(start + 3 * n) for n in range(6)] for start in range(2, 12)]
    path = write("".join("".join(f"{n}{feature} N\n" for n in row) + "\n" for row in numbers))
    tokens = [[(n, *feature.split()) for n in row] for row in numbers]
    assert Tagging().read(path)[0] == trained(Tagging(), path).read(path)[0] == tokens


@pytest.mark.parametrize("text", ["The dog barks\n", "Hello world\n", "Dogs bark\nCats sleep\n"])
def test_a_short_sentence_is_no_token_for_a_model_whose_words_held_no_space(write, text):
    task = trained(Chunking(), write(text_of("{word}\t{tag}")))
    with pytest.raises(InputError, match="line 1: "):
        annotated(task, write(text))
    assert annotated(task, write("to\nNew Osk\n"))[0] == [[("to",), ("New Osk",)]]


@pytest.mark.parametrize(
    "text", ["sentence_id,word\n1,Ada\n1,saw\n2,Osk\n", "word,sentence_id\nAda,1\nsaw,1\nOsk,2\n"]
)
@pytest.mark.parametrize("head", ["", "word\ttag\n"])
def test_a_header_names_the_words_and_sentences_whatever_training_had(write, text, head):
    task = trained(Chunking(), write(text_of("{word}\t{tag}", head)))
    assert annotated(task, write(text, "new.csv"))[0] == [[("Ada",), ("saw",)], [("Osk",)]]


def test_lines_of_one_word_are_sentences_for_a_model_of_parallel_files(write):
    write("O B-LOC\n", "set/seq.out")
    task = trained(Chunking(), write("see Osk\n", "set/seq.in"))
    assert annotated(task, write("play\nstop\n"))[0] == [[("play",)], [("stop",)]]
    assert annotated(task, write("see\nOsk\n\nstop\n"))[0] == [[("see",), ("Osk",)], [("stop",)]]


def test_integer_tags_are_found_again_in_columns(write):
    task = trained(Tagging(), write('{"tokens": ["a", "b"], "tags": [1, 2]}\n'))
    assert task.read(write("a 1\nb 2\n"))[1] == [[1, 2]]


@pytest.mark.parametrize("task", ["chunking", "tagging"])
def test_development_data_of_another_tag_set_is_refused(write, tmp_path, capsys, task):
    train, dev = write(text_of("{word} {tag}"), "train"), write("Ada B-NP\nsaw B-VP\n", "dev")
    assert (
        run(["train", task, str(train), "--dev", str(dev), "--model", str(tmp_path / "model")]) == 1
    )
    assert f"{dev}: the gold outputs share no" in capsys.readouterr().err
