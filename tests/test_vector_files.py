"""The readers and writers of SVMlight, LETOR, ARFF, CSV, IDX, letter and utterance files."""

import gzip
import io
import pickle
import struct
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file, load_digits

import sp2rl
from sp2rl.errors import InputError
from sp2rl.features.items import SparseRow
from sp2rl.tasks import OCR, Multiclass, Multilabel, Ranking, VowelDuration

NUMBERS = st.just(0.0) | st.floats(-1e6, 1e6, width=32)
MATRICES = st.lists(st.lists(NUMBERS, min_size=3, max_size=3), min_size=1, max_size=6).map(np.array)
HEADER = "@relation r\n@attribute a numeric\n@attribute b real\n"
HEADER += "@attribute x {0,1}\n@attribute y {0,1}\n@data\n"


def plain(X, width=3):
    rows = np.zeros((len(X), width))
    for row, x in zip(rows, X, strict=True):
        if isinstance(x, SparseRow):
            row[x.indices] = x.values
        else:
            row[: len(x)] = x
    return rows


def annotated(model, path):
    return "".join(model.task_.annotate(path, model.predict)).splitlines()


def letter_lines(X, Y, fold=lambda word: 0):
    for word, (images, letters) in enumerate(zip(X, Y, strict=True)):
        for place, (image, letter) in enumerate(zip(images, letters, strict=True), 1):
            next_id = -1 if place == len(letters) else 2
            yield "\t".join(map(str, [1, letter, next_id, word, place, fold(word), *image, "\n"]))


@given(matrix=MATRICES)
def test_svmlight_as_scikit_learn_writes_it(write, matrix):
    matrix[0, 0], labels, stream = 1, np.arange(len(matrix)) - 1, io.BytesIO()
    dump_svmlight_file(matrix, labels, stream, comment="made: today")
    X, Y = Multiclass().read(write(stream.getvalue()))
    assert np.allclose(plain(X), matrix, 1e-15, 0) and labels.tolist() == Y


@given(
    matrix=MATRICES,
    separator=st.sampled_from(",;\t"),
    header=st.booleans(),
    quoting=st.integers(0, 1),
)
def test_csv_as_pandas_writes_it(write, matrix, separator, header, quoting):
    frame = pd.DataFrame(matrix, columns=["a", "b, c", "d"]).assign(kind='say "x", y')
    text = frame.to_csv(
        sep=separator, header=header, index=header, quoting=quoting, decimal=".,"[separator == ";"]
    )
    X, Y = Multiclass().read(write(text))
    assert np.allclose(X, matrix, 1e-12, 0) and set(Y) == {'say "x", y'}


@given(matrix=MATRICES)
def test_dense_and_sparse_arff_agree_with_scipy(write, matrix):
    rows = [[a, b, int(c > 0), int(c < 0)] for a, b, c in matrix.tolist()]
    text = HEADER + "\n".join(",".join(map(str, row)) for row in rows)
    theirs = np.array(arff.loadarff(io.StringIO(text))[0].tolist(), float)
    entries = [", ".join(f"{i} {value}" for i, value in enumerate(row) if value) for row in rows]
    for form in (text, HEADER + "".join(f"{{{row}}}\n" for row in entries)):
        X, Y = Multilabel(n_labels=2).read(write(form))
        assert np.array_equal(np.hstack([plain(X, 2), Y]), theirs)


SAMPLES = [
    (Multiclass(), "1 1:0.5 3:2\n2 2:1 # c\n"),
    (Multiclass(), 'a,b,label\n1,"x",u\n2.5,y,v\n'),
    (Multilabel(n_labels=2), HEADER + "1,'2',0,1\n{0 3, 2 1}\n"),
    (Multilabel(), "0,2 1:0.5\n 2:1\n"),
    (Ranking(), "1 qid:1 1:0.5 2:1\n0 qid:1 1:0 2:3\n"),
    (OCR(), "".join(letter_lines([np.ones((2, 128), int)], ["ab"]))),
]
PIECES = st.text(" \t\n\r,;:#%'\"{}?-.019eqa²\\", max_size=3) | st.sampled_from(
    ["nan", "9" * 5000, "1e99"]
)


@pytest.mark.parametrize(("task", "text"), SAMPLES, ids=range(len(SAMPLES)))
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused(write, task, text, data):
    for _ in range(data.draw(st.integers(1, 3))):
        place = data.draw(st.integers(0, len(text)))
        text = text[:place] + data.draw(PIECES) + text[place + data.draw(st.integers(0, 4)) :]
    with suppress(InputError):
        X, Y = task.read(write(text))
        assert len(X) == len(Y) > 0
        task.unfitted_copy().prepare(X, Y)


def outcome(task, path):
    try:
        X, Y = task.read(path)
    except InputError as error:
        return str(error)
    return plain(X, 4).tolist(), Y


@pytest.mark.parametrize(
    ("task", "top", "row"),
    [
        (Multiclass(), "a,b,label\n" + "1,2,x\n" * 200, "1.5,2,y\n"),
        (Multiclass(label_column=0), "7 1 2\n" * 200, "8 1.5 2\n"),
        (Multilabel(n_labels=2), HEADER, "1.5,2,0,1\n"),
        (Multilabel(n_labels=2), HEADER, "{0 1.5, 2 1,3 0}\n"),
    ],
    ids=["csv", "spaces", "arff", "sparse arff"],
)
@given(place=st.integers(0, 24), piece=PIECES, size=st.integers(0, 2))
def test_the_quick_paths_agree_with_the_careful_ones(write, task, top, row, place, piece, size):
    rows = row * 3
    path = write(top + rows[:place] + piece + rows[place + size :])
    quick = outcome(task, path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sp2rl.data.formats.vectors.cells.quick_numbers", lambda *_: None)
        patch.setattr("sp2rl.data.formats.vectors.arff.pair_rows", lambda *_: None)
        assert quick == outcome(task, path)


def test_a_trained_model_knows_the_header_and_the_kinds_of_columns(write):
    rows = "red,none,a\nblue,some,b\nblue,many,b\n" * 5
    for header in ("", "colour,amount,label\n"):
        model = sp2rl.CPI(Multiclass()).fit(*Multiclass().read(write(header + rows)))
        assert annotated(model, write("red,none\nblue,some\nblue,some\n")) == ["a", "b", "b"]
        assert annotated(model, write(header + "red,none,a")) == ["a"]
        assert annotated(model, write("blue,7\n")) == ["b"]


def test_the_format_is_told_from_a_very_long_or_unfinished_line(write):
    wide = " ".join(f"{index}:1" for index in range(1, 200_000))
    assert Multiclass().read(write(f"3 {wide}\n"))[1] == [3]
    assert Multiclass().read(write("# a comment\n3 1:1"))[1] == [3]


@pytest.mark.parametrize("text", ["1 1:1_0\n", "1,2,a\n1_0,2,b\n", HEADER + "1_0,2,0,1\n"])
def test_python_s_digit_groups_are_not_numbers(write, text):
    with pytest.raises(InputError, match=r"line \d: expected a number, but found '1_0'"):
        Multiclass().read(write(text))


@pytest.mark.parametrize("gap", ["NaN", "n/a", "#N/A", "inf"])
@pytest.mark.parametrize("form", ["{},0:1\n", "2,{}\n"])
def test_a_gap_among_numeric_labels_is_not_a_class(write, gap, form):
    with pytest.raises(InputError, match="line 3: the label is missing"):
        Multiclass().read(write("".join(map(form.format, [0, "１", gap]))))
    assert Multiclass().read(write("".join(map(form.format, [0, "１"]))))[1] == [0, 1]
    assert Multiclass().read(write("1,EU\n2,NA\n"))[1] == ["EU", "NA"]


def test_letters_from_a_spreadsheet(write):
    cells = ["1.0", "a", "-1.0", "1.0", "1.0", "0.0", *["1.0"] * 128]
    X, Y = OCR().read(write(",".join(f'"{cell}"' for cell in cells)))
    assert np.array_equal(X, np.ones((1, 1, 128))) and Y == [["a"]]


def test_the_built_in_digits_are_scikit_learn_s():
    parts = [np.column_stack(Multiclass().sample_data(s)) for s in ("train", "dev", "test")]
    theirs = np.column_stack(load_digits(return_X_y=True))
    assert sorted(np.vstack(parts).tolist()) == sorted(theirs.tolist())


@pytest.mark.parametrize(
    "text",
    [
        "0,0:1.5,1:2\n1,0:3,1:4",
        "\ufeff0\t2:2  1:1.5 # x\r\n \r\n+1 1:3 2:4e0\r\n",
        "Flowers;;\n\nw;h;Class\n1,5;2;0\n;;\n3;4;1.0\n",
        "sep=,\nlabel, w, h,\n0, 1.5, 2,\n1, 3, 4,\n",
        ",0,1,2\n0,1.5,2,0\n1,3,4,1\n",
        "1.5e+00,2.0e+00,0.000e+00\n3.0e+00,4.0e+00,1.000e+00\n",
        '"0";"0:1.5";"1:2"\n"1";"0:3";"1:4"',
        "1.5  2 0\n 3 4   1\n",
        "% c\n@RELATION r\n@ATTRIBUTE 'w 1' REAL\n@attribute h integer\n@attribute c{0,1}\n"
        "@DATA\n1.5,2,'0'\n3, 4, 1 % x",
    ],
)
def test_one_table_in_many_spellings(write, text):
    X, Y = Multiclass().read(write(text))
    assert [
        x.values[np.argsort(x.indices)].tolist() if isinstance(x, SparseRow) else x.tolist()
        for x in X
    ] == [[1.5, 2], [3, 4]]
    assert Y == [0, 1]


@pytest.mark.parametrize(
    ("task", "text", "message"),
    [
        (Multiclass(), "Title\n1 1:1\n2 1:2", "line 1: expected a label and features"),
        (Multiclass(), "1.200;x\n1,5;y", "line 1: 1.200 is ambiguous"),
        (Multiclass(), "", "no examples"),
        (Multiclass(), "1 1:1\n1 2:1 2:3", "line 2: a feature index occurs twice"),
        (
            Multiclass(),
            "1 1:1\n1 9999999999:1",
            "line 2: feature index 9999999999 is past the limit",
        ),
        (Multiclass(), "1 1:1\n1 1:nan", "line 2: nan is NaN"),
        (Multiclass(), "1 1:1\n1 1:0,5", "line 2: expected index:value"),
        (Multiclass(), "1 1:1\n1,2 1:5", "line 2: expected one label"),
        (Multiclass(), "a,b,c\n1,2,x\n1,oops,y", "line 3: expected a number, but found 'oops'"),
        (Multiclass(), "a,b,c\n1,2,x\n1,,y", "line 3: a number is missing"),
        (Multiclass(), "1,2,x\n1,2,3,y", "line 2: 4 column"),
        (Multiclass(), "1,2,x\n1,2,", "line 2: the label is missing"),
        (Multiclass(), "".join(f"x,{n}.5\n" for n in range(20)), "set label_column"),
        (Multilabel(), HEADER + "1,2,0,1", "task.n_labels"),
        (Multilabel(n_labels=3), HEADER + "1,2,0,1", "is n_labels right"),
        (Multilabel(n_labels=2), HEADER + "1,2,0", "line 7: 3 values"),
        (Multilabel(n_labels=2), HEADER + "{4 1}", "line 7: expected an index below 4"),
        (Ranking(), "1 qid:1 1:1\n1 1:1", "line 2: expected a query"),
        (Ranking(), "good qid:1 1:1", "line 1: expected a grade"),
        (OCR(), "1\ta\t-1\t1\t1\t0\t0\t1", "line 1: 2 pixels"),
        (VowelDuration(), "a.data a.labels", "line 1: found no file 'a.data'"),
    ],
)
def test_a_mistake_is_named_with_its_line(write, task, text, message):
    with pytest.raises(InputError, match=message):
        task.read(write(text))


def test_svmlight_indices_may_be_huge_new_or_absent_at_prediction(write):
    model = sp2rl.CPI(Multiclass()).fit(*Multiclass().read(write("a 1:1\nb 2000000000:1\n" * 5)))
    assert annotated(model, write("1:1 77:9\nnew 2000000000:1 2147483647:5\n")) == ["a", "b"]
    assert model.evaluate(*model.task_.read(write("a 1:1\nnew 1:1")))["accuracy"] == 0.5
    dense = sp2rl.CPI(Multiclass()).fit(*Multiclass().read(write("a 1:1 2:0\nb 1:0 2:1\n" * 5)))
    assert (
        annotated(dense, write("2:1\n1:1 3:1\n")) == ["b", "a"] == dense.predict([[0, 1], [1, 0]])
    )


def test_csv_columns_are_found_by_name_with_or_without_labels(write):
    X, Y = Multiclass(label_column="Kind").read(write("kind,w,h\n" + "wide,9,1\ntall,1,9\n" * 5))
    model = sp2rl.CPI(Multiclass(label_column=0)).fit(pickle.loads(pickle.dumps(X)), Y)
    for text in ("H,w\n1,9\n9,1", "w,kind,h\n9,?,1\n1,,9", "9,1\n1,9", "tall,9,1\nwide,1,9"):
        assert annotated(model, write(text)) == ["wide", "tall"]
    with pytest.raises(InputError, match="data: the model's column 'h' is missing"):
        annotated(model, write("w,depth\n1,2"))


def test_arff_labels_from_mulan_or_meka_and_quoted_values(write):
    header = (
        "@relation '{}'\n@attribute 'x & y' {{0,1}}\n@attribute \"it's\" {{'a, b',c%d}}\n@data\n"
    )
    text = header.replace("c%d", "'c\\'%'") + "1,'a, b'\n{{1 'c\\'%'}}\n" * 4
    write('<labels><label name="x &amp; y"></label></labels>', "set.xml")
    for path in (write(text.format("r"), "set-train.arff"), write(text.format("r: -C 1"))):
        X, Y = Multilabel().read(path)
        assert [list(x) for x in X[:2]] == [["a, b"], ["c'%"]] and Y[:2] == [[1], [0]]
    model = sp2rl.CPI(Multilabel()).fit(X, Y)
    assert annotated(model, write(text.format("r").replace("\n1,", "\n?,")))[:2] == ["1", "0"]


def test_multilabel_svmlight_writes_a_column_for_each_label(write):
    path = write("0,2 1:1\n 2:1\n" * 5)
    model = sp2rl.CPI(Multilabel(n_labels=4)).fit(*Multilabel().read(path))
    assert annotated(model, path)[:2] == ["1,0,1,0", "0,0,0,0"]


def test_scattered_queries_are_joined_and_scored_in_input_order(write):
    X, Y = Ranking().read(write("0 qid:b 1:1\n2 qid:a 1:3\n1 qid:b 1:2\n-1 qid:a 1:0 #doc: 1\r\n"))
    assert [x.tolist() for x in X] == [[[1], [2]], [[3], [0]]] and Y == [[0, 1], [2, 0]]
    model = sp2rl.CPI(Ranking()).fit(X, Y)
    text = "qid:1 1:2\nqid:2 1:1\nqid:1 1:7 9:1\nqid:2 1:5\nqid:1"
    assert annotated(model, write(text)) == ["2", "1", "3", "2", "1"]


def test_idx_finds_its_labels_and_checks_its_size(write):
    images = struct.pack(">4i", 0x803, 2, 2, 2) + bytes(range(8))
    write(struct.pack(">2i", 0x801, 2) + b"\7\1", "a-labels-idx1-ubyte")
    X, Y = Multiclass().read(write(gzip.compress(images), "a-images-idx3-ubyte.gz"))
    assert np.array_equal(X, np.arange(8).reshape(2, 4)) and Y == [7, 1]
    assert annotated(sp2rl.CPI(Multiclass()).fit(X, Y), write(images)) == ["7", "1"]
    huge = struct.pack(">4i", 0x803, 2**30, 2**30, 2)
    for content, message in ((images[:-1], "fewer"), (images + b"x", "more"), (huge, "not 1 to")):
        with pytest.raises(InputError, match=message):
            Multiclass().read(write(content))


def test_letters_by_fold_and_without_their_labels(write):
    X, Y = (part[:12] for part in OCR().sample_data())
    path = write("".join(letter_lines(X, Y, fold=lambda word: word % 4)))
    assert OCR().read(path, folds=[1])[1] == Y[1::4]
    assert OCR().read(f"{path}#0,2-3")[1] == [y for word, y in enumerate(Y) if word % 4 != 1]
    assert np.array_equal(np.vstack(OCR().read(path)[0]), np.vstack(X))
    model = sp2rl.CPI(OCR()).fit(X, Y)
    for mark in ("?", ""):
        path = write("".join(letter_lines(X, [[mark] * len(y) for y in Y])))
        assert annotated(model, path) == list(map("".join, model.predict(X)))


def test_utterances_are_found_above_the_list_and_labels_are_optional(write):
    write("0 nan\n" * 12 + "5 1\n" * 4 + "0 0\n" * 14, "my frames/a.data")
    write("1 2\r\n12 16", "my frames/a.labels")
    path = write("my frames/a.data my frames\\a.labels", "lists/train.txt")
    X, Y = VowelDuration().read(path)
    assert X[0].sum() == 24 and Y == [(12, 16)]
    model = sp2rl.CPI(VowelDuration(loss="structed", tolerances=(0, 0))).fit(X, Y)
    expected = ["{} {}".format(*model.predict(X)[0])] * 2
    assert annotated(model, write("my frames/a.data\nmy frames/a.data gone")) == expected
