"""The layouts and formats of tagged tokens, as corpora and tools write them."""

import csv
import gzip
import io
import json
import os
import random
import threading
from contextlib import suppress

import pytest
from conlleval_rules import conlleval_rows
from hypothesis import given
from hypothesis import strategies as st

import sp2rl
from sp2rl import InputError
from sp2rl.cli.main import run
from sp2rl.data import findings
from sp2rl.tasks import Chunking, Tagging

PHRASES = [
    [("Ada", "B-PER"), ("Quill", "I-PER")],
    [("Osk", "B-LOC")],
    *([(word, "O")] for word in ["NA", "null", "#", '"', ",", "1,000", "7", "text", "I", "saw"]),
]
RNG = random.Random(0)
SENTENCES = [[pair for phrase in RNG.choices(PHRASES, k=5) for pair in phrase] for _ in range(24)]
X = [[(word,) for word, _ in sentence] for sentence in SENTENCES]
Y = [[tag for _, tag in sentence] for sentence in SENTENCES]


def text_of(line, head="", above="", end="\n", sentences=SENTENCES):
    """`line` may hold the {word}, its {tag}, its number {n}, and its sentence's number {s}."""
    return head + "".join(
        above.format(s=s)
        + "".join(
            line.format(word=word, tag=tag, n=n, s=s, first=s if n == 1 else "") + "\n"
            for n, (word, tag) in enumerate(sentence, 1)
        )
        + end
        for s, sentence in enumerate(sentences)
    )


def csv_of(header, row, **dialect):
    writer = csv.writer(text := io.StringIO(), **dialect)
    writer.writerows([header] * bool(header))
    for s, sentence in enumerate(SENTENCES):
        writer.writerows(row(s, n, word, tag) for n, (word, tag) in enumerate(sentence))
    return text.getvalue()


def trained(task, path, format=None):
    """The task as a model holds it. No weights are needed to see what it reads."""
    examples = task.read(path, format=format)
    (task := task.unfitted_copy()).prepare(*examples)
    return task


def annotated(task, path, format=None):
    """What `predict` is given, and what is written if it answers `B-X`."""
    seen = []

    def predict(X):
        seen.extend(X)
        return [["B-X"] * len(x) for x in X]

    return seen, "".join(task.annotate(path, predict, format=format))


COLUMNS = {
    "plain": ("{word} {tag}", {}),
    "number first": ("{n}\t{word}\t{tag}", {}),
    "numbers and no blank lines": ("{n} {word} {tag}", {"end": ""}),
    "sentence and token in one number": ("{s}-{n}\t{word}\t{tag}", {}),
    "sentence ids": ("s{s}\t{word}\t{tag}", {"end": ""}),
    "ids on first rows": ("{first}\t{word}\t{tag}", {"end": ""}),
    "document, sentence, number": ("news_1 {s} {n} {word} {tag}", {}),
    "frame": ("{s}\t{word}\t{tag}", {"head": "sentence_id\twords\tlabels\n", "end": ""}),
    "header in German": ("{n} {word} {tag}", {"head": "Nr Wort Etikett\n"}),
    "numbers from a spreadsheet": ("{n}.0\t{word}\t{tag}", {}),
    "a header above each sentence": ("{word} {tag}", {"above": "token label\n"}),
    "numbers with letters": ("s{s}_w{n}\t{word}\t{tag}", {}),
    "numbers with points": ("{n}. {word} {tag}", {}),
    "a file name, then a number": ("news.txt {n} {word} {tag}", {}),
    "tag first": ("{tag}\t{word}", {}),
    "tag first, with a header": ("{tag}\t{word}", {"head": "Label\tToken\n"}),
    "comments with tabs": ("{n}\t{word}\t{tag}", {"above": "#\tsource-{s}\t[2001]\t\n"}),
    "comments with spaces": ("{word} {tag}", {"above": "# id {s} domain=en\n"}),
    "Label Studio": ("{word} -X- _ {tag}", {"head": "-DOCSTART- -X- O\n"}),
    "document marks": ("{tag}\t{word}", {"above": "-DOCSTART- O\n\n"}),
}


@pytest.mark.parametrize("kind", [Chunking, Tagging])
@pytest.mark.parametrize("name", COLUMNS)
def test_each_layout_is_read_as_the_plain_one_and_written_for_conlleval(write, name, kind):
    line, options = COLUMNS[name]
    path = write(text_of(line, **options))
    assert kind().read(path) == (X, Y)
    task = trained(kind(), path)
    assert task.read(path) == (X, Y)
    seen, output = annotated(task, path)
    assert seen == X
    rows = conlleval_rows(output, "\t" if "\t" in line else " ")
    assert [[row[1:] for row in block] for block in rows] == [[(t, "B-X") for t in y] for y in Y]


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("size", [1, 2, 99])
def test_a_model_reads_short_and_untagged_files_as_it_read_its_training_file(write, name, size):
    line, options = COLUMNS[name]
    task = trained(Chunking(), write(text_of(line, **options)))
    sentences = SENTENCES if size == 99 else [[("Osk", "B-LOC"), ("saw", "O")][:size]]
    untagged = line.replace("{tag}", "").strip()
    for other in (line, line.replace("{tag}", "_"), untagged, "{word}", "{word} {tag}"):
        end = options.get("end", "\n") if other.count("{") > 2 else "\n"
        seen, _ = annotated(task, write(text_of(other, end=end, sentences=sentences)))
        assert seen == [[(word,) for word, _ in sentence] for sentence in sentences], other


def test_a_saved_model_keeps_the_layout(write, tmp_path):
    task = Tagging(tag_column=1)
    sp2rl.CPI(task).fit(*task.read(write("N time\nV flies\n"))).save(tmp_path / "model")
    task = sp2rl.load(tmp_path / "model").task_
    assert annotated(task, write("? flies\n")) == ([[("flies",)]], "? flies ? B-X\n\n")


def test_a_model_refuses_columns_that_are_not_those_of_training(write):
    task = trained(Chunking(), write(text_of("{word} N {tag}")))
    with pytest.raises(InputError, match=r"line 1: the model takes 2 columns.*column 1 holds ids"):
        task.read(write(text_of("{n} {word} {tag}")))
    with pytest.raises(InputError, match=r"1 column\(s\), but the model takes 2"):
        annotated(task, write("Osk\n"))


NESTED = text_of("{n}\t{word}\t{tag}\tO").replace("Quill\tI-PER\tO", "Quill\tI-PER\tB-LOC")


@pytest.mark.parametrize("kind", [Chunking, Tagging])
def test_of_two_columns_of_spans_one_is_asked_for_and_the_other_is_no_feature(write, kind):
    with pytest.raises(InputError, match=r"columns 3 and 4 may each hold.*task.tag_column"):
        kind().read(path := write(NESTED))
    assert kind(tag_column=3).read(path) == (X, Y)
    assert kind(tag_column=4).read(path)[0] == X
    assert kind(tag_column=4, feature_columns=3).read(path)[0] == SENTENCES
    task = trained(kind(tag_column=3), path)
    for line in ("{n}\t{word}\t{tag}\tO", "{n}\t{word}\tO", "{n}\t{word}"):
        assert annotated(task, write(text_of(line)))[0] == X


def test_the_chunks_of_conll_2003_are_an_input_and_train_says_so(write):
    path = write("-DOCSTART- -X- -X- O\n\nAda NNP B-NP B-PER\nran VBD B-VP O\n")
    tokens = [[("Ada", "NNP", "B-NP"), ("ran", "VBD", "B-VP")]]
    with findings.collected() as found:
        assert Chunking().read(path) == (tokens, [["B-PER", "O"]])
    assert found == ["columns", "word: column 1; features: column 2, column 3; tag: column 4"]
    assert Chunking(tag_column=3).read(path)[0] == [[("Ada", "NNP"), ("ran", "VBD")]]
    assert Tagging(tag_column=2).read(path) == ([[("Ada",), ("ran",)]], [["NNP", "VBD"]])
    task = trained(Chunking(), path)
    assert annotated(task, write("Ada NNP B-NP\nran VBD B-VP\n"))[0] == tokens


def test_options_beat_what_the_file_suggests(write):
    path = write(text_of("{n} {word} {tag}", head="id word tag\n"))
    numbers = [[(str(n),) for n in range(1, len(x) + 1)] for x in X]
    assert Chunking(word_column="ID", feature_columns=[]).read(path) == (numbers, Y)
    assert Tagging(word_column=1, tag_column="word").read(path)[1] == [[w for (w,) in x] for x in X]
    path = write(text_of("{word} {tag} {s}x", head="Wort Art Satz\n", end=""))
    assert Chunking(tag_column="Art", sentence_column="Satz").read(path) == (X, Y)
    assert Chunking().read(write(text_of("{word} {tag} {s}", end=""))) == (X, Y)


def test_a_first_row_that_may_be_a_token_is_one(write):
    assert Tagging().read(write("text class\nbook class\n"))[1] == [["class", "class"]]
    task = trained(Chunking(), write(text_of("{word}\t{tag}", head="text\ttag\n")))
    assert annotated(task, write("text\nsaw\n"))[0] == [[("text",), ("saw",)]]


@pytest.mark.parametrize(
    ("word", "gap"),
    [(" ", "\t"), ("", "\t"), ("New Osk", "\t"), ("\u3000", " "), ("\u00a0", "\t"), (" ", " ")],
)
def test_tokens_of_and_with_white_space_are_kept(write, word, gap):
    sentences = [[(word, "O"), ("Osk", "B-LOC"), (word, "O")], *SENTENCES]
    tokens = [[(word,) for word, _ in sentence] for sentence in sentences]
    task = trained(Chunking(), path := write(text_of(f"{{word}}{gap}{{tag}}", sentences=sentences)))
    assert task.read(path)[0] == tokens
    assert list(map(len, conlleval_rows(annotated(task, path)[1], gap))) == list(map(len, tokens))
    if word not in ("", gap):
        assert annotated(task, write(text_of("{word}", sentences=sentences)))[0] == tokens
        assert annotated(task, write(f"{word}\nsaw\n"))[0] == [[(word,), ("saw",)]]


def test_prose_is_not_taken_for_tokens_with_spaces(write):
    task = trained(Chunking(), write(text_of("{word}\t{tag}")))
    with pytest.raises(InputError, match="line 2: "):
        annotated(task, write("Ada saw the town of Osk\nShe left\n"))


KAGGLE = ("Sentence #", "Word", "Tag"), lambda s, n, w, t: ("" if n else f"Sentence: {s}", w, t)
CSV = {
    "ids on first rows": csv_of(*KAGGLE),
    "semicolons": csv_of(*KAGGLE, delimiter=";"),
    "all in quotes": csv_of(*KAGGLE, quoting=csv.QUOTE_ALL),
    "double spaced": csv_of(*KAGGLE, lineterminator="\r\r\n"),
    "a comma at each end": csv_of(*KAGGLE, lineterminator=",\n"),
    "no header": csv_of((), lambda s, n, w, t: (s, w, t)),
    "pandas' index": csv_of(
        ("", "labels", "words", "sentence_id"), lambda s, n, w, t: (20 * s + n, t, w, s)
    ),
}


@pytest.mark.parametrize("kind", [Chunking, Tagging])
@pytest.mark.parametrize("file_name", ["data.csv", "data"])
@pytest.mark.parametrize("name", CSV)
def test_csv_is_read_and_gets_one_more_column(write, name, file_name, kind):
    task = trained(kind(), path := write(CSV[name], file_name))
    assert kind().read(path) == task.read(path) == (X, Y)
    separator = ";" if name == "semicolons" else ","
    before, after = (
        list(filter(None, csv.reader(text.splitlines(), delimiter=separator)))
        for text in (CSV[name], annotated(task, path)[1])
    )
    assert [row[:-1] for row in after] == before and after[-1][-1] == "B-X"


def test_a_model_finds_its_columns_by_their_headers(write):
    task = trained(Chunking(), write(CSV["ids on first rows"]))
    other = csv_of(("word", "note", "sentence #"), lambda s, n, w, t: (w, "x", s))
    assert annotated(task, write(other))[0] == X
    assert annotated(task, write("1,000\n"))[0] == [[("1,000",)]]


def test_tabs_with_quotes_are_csv_on_request(write):
    assert Chunking().read(write(csv_of(*KAGGLE, delimiter="\t")), format="csv") == (X, Y)
    assert Chunking().read(write(csv_of(*KAGGLE, delimiter="\t", quoting=csv.QUOTE_ALL))) == (X, Y)


def test_json_lines(write):
    records = [
        {"id": "0", "tokens": [w for (w,) in x], "pos_tags": [1] * len(x), "ner_tags": y}
        for x, y in zip(X, Y, strict=True)
    ]
    path = write("".join(json.dumps(record) + "\n" for record in records))
    assert Chunking().read(path) == (X, Y)
    assert Chunking(feature_columns=["pos_tags"]).read(path)[0][0][0] == (X[0][0][0], "1")
    assert Tagging(tag_column="pos_tags").read(path)[1] == [[1] * len(x) for x in X]
    _, output = annotated(trained(Chunking(), path), write('{"words": ["é"], "id": 3}\n'))
    assert output == '{"words": ["é"], "id": 3, "prediction": ["B-X"]}\n'


def test_parallel_files(write):
    words = write("".join(" ".join(w for (w,) in x) + "  \n" for x in X), "set/seq.in")
    tags = write(gzip.compress("\n".join(map(" ".join, Y)).encode()), "set/seq.out.gz")
    for source in (words, tags, words.parent):
        assert Chunking().read(source) == (X, Y)
    task = trained(Chunking(), words.parent)
    assert annotated(task, write("Ada ran\n\nOsk\n"))[1] == "B-X B-X\n\nB-X\n"
    assert task.read(write(text_of("{word} {tag}"))) == (X, Y)
    write("O\nO\n", "a.tags.txt")
    with pytest.raises(InputError, match=r"a.tags.txt, line 2: 1 tag.*a.words.txt has 2 word"):
        Chunking().read(write("a\nb c\n", "a.words.txt"), format="parallel")


def test_vowpal_wabbits_lines(write):
    path = write("1 |w a a:0.5 : |n:2 x:3 city:paris\n2 1 'name| b\n\n3 name|w c\n")
    first = {"w": {"a": 1.5, ":": 1}, "n": {"x": 6, "city:paris": 2}}
    assert Tagging().read(path, format="vw") == (
        [[first, {"": {"b": 1}}], [{"w": {"c": 1}}]],
        [["1", "2"], ["3"]],
    )
    task = trained(Tagging(), path, "vw")
    assert annotated(task, write("|w c\n2 |w a\n"))[1] == "1 _ B-X\n2 2 B-X\n\n"


def test_crfsuites_lines(write):
    path = write("B-A\tw=12\\:30\tsize:2.5\tw=a\\\\:2\nO\tw=a b\t__EOS__\n")
    tokens = [[{"w=12:30": 1, "size": 2.5, "w=a\\": 2}, {"w=a b": 1, "__EOS__": 1}]]
    assert Chunking().read(path, format="crfsuite") == (tokens, [["B-A", "O"]])
    task = trained(Chunking(), path, "crfsuite")
    for text in ("\tw=a b\t__EOS__\n", "w=a b\t__EOS__\n"):
        assert annotated(task, write(text))[0] == [tokens[0][1:]]
    with pytest.raises(InputError, match="line 1: no features"):
        annotated(task, write("plain\nwords\n"))


CONLLU = (
    "# text = a b\n1\ta\tl\tDET\tDT\t_\t2\tdet\t_\t_\n2\tb\tm\tNOUN\tNN\tN=1\t0\troot\t_\t_\n\n"
)


def test_any_field_of_conllu_is_a_tag_or_a_feature(write):
    path = write(CONLLU)
    assert Tagging(tag_column=5).read(path) == ([[("a",), ("b",)]], [["DT", "NN"]])
    assert Tagging(tag_column="feats").read(path)[1] == [["_", "N=1"]]
    task = trained(Tagging(word_column="lemma", feature_columns="upos", tag_column="XPOS"), path)
    output = CONLLU.replace("DT", "B-X").replace("NN", "B-X")
    assert annotated(task, path) == ([[("l", "DET"), ("m", "NOUN")]], output)
    path = write("# global.columns = ID FORM MY:NE\n1\tOsk\tB-LOC\n")
    for column in ("my:ne", 3):
        assert Chunking(tag_column=column).read(path) == ([[("Osk",)]], [["B-LOC"]])


MANY = [f"w{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(40)]


@pytest.mark.parametrize(
    ("task", "format", "text", "message"),
    [
        (
            Chunking(),
            None,
            "a -X- _ O\nb -X- _ B-Firm Name\n",
            "line 2: .*'B-Firm Name' holds a space",
        ),
        (Chunking(), None, "a B-A B\nb I-A x\nc I-A x\nd O\n", r"line 4: 2 column"),
        (Chunking(), None, "a O\nNew Osk B-LOC\n", "line 2: .*space only where tabs"),
        (Chunking(), None, "a\tO\nb\t\n", "line 2: the token has no tag"),
        (Chunking(), None, "Wort Art\n" + "a B-A\n" * 5, "line 1: 'Art' .*header.*task.tag_column"),
        (Chunking(), None, "a O\nb B-A\nc I-A\n" + "d X\n" * 5, "line 4: 'X' is not a span tag"),
        (Chunking(), None, "a DT\nb NN\n", "line 1: 'DT' is not a span tag.*tagging"),
        (Chunking(), None, "a B-A\nb B-A\nc 0\n", "line 3: '0' is not a span tag"),
        (Chunking(), None, "text,tags\na b,B-A O\nc d,O O\n", "whole sentence"),
        (Tagging(), None, "Wort,Art\n" + "a,N\nb,V\n" * 20, "header.*tag_column=Art.*tag_column=2"),
        (Tagging(), None, "".join(f"N {word}\n" for word in MANY), "which is the tag"),
        (Tagging(), None, "a B-A N\nb O V\n", "columns 2 and 3 may each"),
        (Tagging(), None, "Export,\nword,tag\na,N\n", "line 1: line 2 is the header"),
        (Tagging(), None, "sentence_id,words,labels\n0,a,\n0,b,\n", "no column holds tags"),
        (Tagging(), None, "1 |w a\n2 |w b\n", "--format vw"),
        (Chunking(), None, "O\tw=a\tBOS\nO\tw=b\n", "--format crfsuite"),
        (Tagging(), "vw", "1 |w a\n1 0.5 |w b\n", "line 2: .*weights"),
        (Tagging(), "vw", "1 |w a\n|w b\n", "line 2: the token has no tag"),
        (Tagging(tag_column=1), "vw", "1 |w a\n", "no columns"),
        (Tagging(), "cvs", "a N\n", "did you mean 'csv'"),
        (Tagging(), "parallel", "a b\n", "no file of tags"),
        (
            Chunking(),
            None,
            "# global.columns = ID FORM NE\n1\ta\tB-A\n",
            "CoNLL-U.*task.tag_column",
        ),
        (Chunking(), None, CONLLU.replace("_\n", "B-A\n"), "CoNLL-U.*task.tag_column"),
        (Chunking(), None, "a B-A -\nb B-A B-B\nc O -\n", "columns 2 and 3.*task.feature_columns"),
        (Chunking(), None, "a A B-A\nb O O\nc O O\n", "columns 2 and 3 may each"),
        (
            Chunking(),
            None,
            "".join(f"{n * 7 % 11}f {w} O\n" for n, w in enumerate(MANY)),
            "word_column",
        ),
        (Chunking(), "conllu", CONLLU, "task.tag_column"),
        (Tagging(tag_column="misc"), None, CONLLU, "no word has MISC"),
        (Tagging(tag_column="form"), None, CONLLU, "both the tag and an input"),
        (Tagging(tag_column="ner"), None, CONLLU, "'ner', but the columns are id, form"),
        (Tagging(tag_column=3), None, "a N\n", "task.tag_column is 3"),
        (Tagging(tag_column=0), None, "a N\n", "at least 1"),
        (Tagging(tag_column=1, word_column=1), None, "a N\n", "column 1 twice"),
        (Chunking(), None, '{"tokens": ["a"], "ner_tags": [3]}', "line 1: 3 is not.*names"),
        (Chunking(), None, '{"tokens": ["a"], "tags": []}', 'line 1: "tokens" has 1 item'),
        (Chunking(), None, '{"text": "a b", "label": [[0, 1, "A"]]}', "not split into tokens"),
        (Tagging(), None, '{"tokens": ["a"], "pos": [1], "ner": [2]}', "task.tag_column"),
        (Chunking(), None, '[{"tokens": ["a"], "tags": ["O"]}]', "one whole JSON object"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_ambiguous_or_wrong_is_named(write, task, format, text, message):
    with pytest.raises(InputError, match=message):
        task.read(write(text), format=format)


PIECES = [
    "a",
    "1",
    "O",
    "B-A",
    "#",
    " ",
    "\t",
    ",",
    '"',
    "\n",
    "\n\n",
    "|",
    "word",
    "tag",
    "\u3000",
]


@given(
    st.lists(st.sampled_from([*PIECES, "-DOCSTART-", "=", ":"]), max_size=14),
    st.sampled_from([None, "columns", "csv", "vw", "crfsuite"]),
    st.sampled_from(["{word}\t{tag}", "{n} {word} N {tag}"]),
)
def test_any_text_is_read_and_tagged_or_refused_in_one_line(write, pieces, format, line):
    task = trained(Chunking(), write(text_of(line, sentences=SENTENCES[:2])))
    path = write("".join(pieces))
    for attempt in (Tagging().read, task.read, lambda path, format: annotated(task, path, format)):
        try:
            attempt(path, format=format)
        except InputError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("line", ["{word} {tag}", "s{s} {word} {tag}"])
def test_predictions_begin_before_an_endless_input_ends(write, tmp_path, line):
    text = text_of(line, end="" if "{s}" in line else "\n")
    task, written = trained(Chunking(), write(text)), []
    os.mkfifo(path := tmp_path / "pipe")

    def feed():
        with suppress(BrokenPipeError), open(path, "w") as pipe:
            while sum(written) < 30 << 20:
                written.append(pipe.write(text * 100))

    threading.Thread(target=feed, daemon=True).start()
    assert next(task.annotate(path, lambda X: [["O"] * len(x) for x in X]))
    assert sum(written) < 8 << 20


def test_the_commands_read_a_frame_and_train_says_how(write, tmp_path, capsys):
    path, model = str(write(CSV["ids on first rows"])), str(tmp_path / "model.sp2rl")
    assert run(["train", "chunking", path, "--model", model, "--set", "task.tag_column=Tag"]) == 0
    assert capsys.readouterr().err.startswith(
        "read 24 examples; CSV; line 1 is a header; word: column 2 (Word); tag: column 3 (Tag); "
        "sentence: column 1 (Sentence #); 4 labels: O, "
    )
    assert run(["evaluate", model, path, "--json", "--format", "csv"]) == 0
    assert json.loads(capsys.readouterr().out)["f1"] == 1
    assert run(["predict", model, str(write("Ada\nQuill\nNA\n"))]) == 0
    assert capsys.readouterr().out.split() == ["Ada", "B-PER", "Quill", "I-PER", "NA", "O"]
