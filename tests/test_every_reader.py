"""What holds for all the readers: what is written is read, damage is named, and `predict` streams."""

import io
import os
import struct
import threading
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from sp2rl.data.formats import json_lines
from sp2rl.data.formats.vectors import letor
from sp2rl.errors import InputError
from sp2rl.tasks import (
    OCR,
    Multiclass,
    Parsing,
    Ranking,
    Segmentation,
    Tagging,
    Transduction,
    VowelDuration,
    WordOrdering,
)

WORDS = st.text("ab#_1é\xa0😀 ", min_size=1, max_size=3).filter(lambda word: word == word.strip())
IDX_CODES = {"uint8": 0x08, "int8": 0x09, "int16": 0x0B, "int32": 0x0C, "float32": 0x0D}


def idx_bytes(array):
    header = struct.pack(
        f">2xBB{array.ndim}I", IDX_CODES[array.dtype.name], array.ndim, *array.shape
    )
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def npz_bytes(**named):
    np.savez(stream := io.BytesIO(), **named)
    return stream.getvalue()


def png_bytes(array):
    Image.fromarray(array).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def conllu_text(sentences):
    return "".join(
        "# text = a\n1-2\tab" + "\t_" * 8 + "\n"
        + "".join(f"{i}\t{w}\t_\t{w}X\t_\t_\t{i - 1}\tdep\t_\t_\n" for i, w in enumerate(words, 1))
        + "1.1\tgap" + "\t_" * 8 + "\n\n"
        for words in sentences
    )  # fmt: skip


@given(st.lists(st.lists(WORDS, min_size=1, max_size=4), min_size=1, max_size=3), st.booleans())
def test_conllu_is_read_back(write, sentences, windows):
    text = conllu_text(sentences)
    path = write("\ufeff" + text.replace("\n", "\r\n").rstrip() if windows else text)
    assert Tagging().read(path)[1] == [[f"{word}X" for word in words] for words in sentences]
    X, Y = Parsing(columns=["form"]).read(path)
    assert [[(word,) for word in words] for words in sentences] == X
    assert [[(head, "dep") for head in range(len(words))] for words in sentences] == Y


@given(
    st.lists(st.text("abc", min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from("\t ,"),
    st.sampled_from([2, 256]),
)
def test_letters_are_read_back(write, words, gap, levels):
    X = [np.random.default_rng(len(w)).integers(levels, size=(len(w), 128)) for w in words]
    rows = (
        [1, letter, -1 if place == len(word) else 2, number, place, 0, *X[number][place - 1]]
        for number, word in enumerate(words)
        for place, letter in enumerate(word, 1)
    )
    found, Y = OCR().read(write("\n".join(gap.join(map(str, row)) for row in rows)))
    assert list(map("".join, Y)) == words and all(map(np.array_equal, found, X))


@given(
    arrays(
        st.sampled_from(list(IDX_CODES)),
        array_shapes(min_dims=2, max_dims=4),
        elements=st.integers(0, 127),
    )
)
def test_idx_is_read_back(write, images):
    write(idx_bytes(np.arange(len(images), dtype=np.uint8)), "x-labels-idx1")
    X, Y = Multiclass().read(write(idx_bytes(images), "x-images-idx3"))
    assert np.array_equal(X, images.reshape(len(images), -1)) and list(range(len(images))) == Y


@given(
    arrays(
        st.sampled_from(["u1", ">i2", "<f4"]),
        array_shapes(min_dims=3, max_dims=3),
        elements=st.integers(0, 99),
    ),
    st.sampled_from("CF"),
    st.booleans(),
)
def test_npz_is_read_back(write, stack, order, numbered):
    parts = {f"_{n}": each for n, each in enumerate(stack)} if numbered else {"": stack}
    named = {k + n: np.asarray(each, order=order) for n, each in parts.items() for k in "XY"}
    assert np.array_equal(Segmentation().read(write(npz_bytes(**named))), [stack, stack])


@given(arrays("f4", (5, 2), elements=st.floats(-9, 9, width=32)), st.integers(0, 3))
def test_utterances_are_read_back(write, frames, onset):
    write("".join(f"{a} {b}\n" for a, b in frames.tolist()), "a b.data")
    write(f"1 2\n{onset} 5", "a b.labels")
    X, Y = VowelDuration().read(write("a b.data a b.labels"))
    assert np.array_equal(X, [frames]) and [(onset, 5)] == Y


@given(st.lists(st.recursive(st.none() | st.integers() | st.text(), st.lists, max_leaves=4)))
def test_json_lines_are_read_back(write, values):
    path = write("".join(json_lines.json_line({"x": x, "y": [x]}) for x in values))
    assert json_lines.read(path) == (values, [[x] for x in values])


def ranking_text(queries):
    return "".join(f"1 qid:{query} 1:{row} 2:{query}\n" for row, query in enumerate(queries))


@given(st.lists(st.integers(0, 5), min_size=1), st.integers(1, 9), st.booleans())
def test_queries_in_any_order_are_scored_whole_and_in_place(write, queries, at_once, piped):
    def predict(X):
        return [[f"{row:.0f} of {len(x)}" for row, _ in x] for x in X]

    path = write(ranking_text(queries))
    with pytest.MonkeyPatch.context() as patch, open(path) as stream:
        patch.setattr(letor, "_ROWS_AT_ONCE", at_once)
        if piped:
            patch.setattr("sys.stdin", stream)
        lines = "".join(Ranking().annotate("-" if piped else path, predict)).splitlines()
    assert lines == [f"{row} of {queries.count(query)}" for row, query in enumerate(queries)]


GRID = np.arange(12, dtype=np.uint8).reshape(2, 3, 2)
UTTERANCE = {"list": "a.data a.labels\n", "a.data": "1 2\n3 nan\n5 6\n", "a.labels": "1 2\n1 3\n"}
FILES = {
    "conllu tags": (Tagging(), {"data": conllu_text([["a", "b"], ["c"]])}),
    "conllu trees": (Parsing(), {"data": conllu_text([["a", "b"], ["c"]])}),
    "pairs": (Transduction(), {"data": 'ab\ta b\n"c"\t"k"\n'}),
    "sentences": (WordOrdering(), {"data": "a b a\n\nc\n"}),
    "structed": (Multiclass(), {"data": "0,0:5.1,1:3\n1,0:4,1:2"}),
    "utterances": (VowelDuration(), UTTERANCE),
    "json": (json_lines, {"data": '{"x": [1, "a"], "y": 2}\n{"x": 0, "y": {}}\n'}),
    "idx": (
        Multiclass(),
        {"y-images-idx3": idx_bytes(GRID), "y-labels-idx1": idx_bytes(GRID[:, 0, 0])},
    ),
}
PIECES = st.binary(max_size=3) | st.text('\t\n -.019_#"', max_size=3).map(str.encode)


def damaged(content, data):
    content = content.encode() if isinstance(content, str) else content
    for _ in range(data.draw(st.integers(1, 3))):
        place = data.draw(st.integers(0, len(content)))
        content = (
            content[:place] + data.draw(PIECES) + content[place + data.draw(st.integers(0, 3)) :]
        )
    return content


@pytest.mark.parametrize("kind", FILES)
@given(data=st.data())
def test_a_damaged_file_is_read_or_named_in_one_line(write, kind, data):
    task, files = FILES[kind]
    victim = data.draw(st.sampled_from(list(files)))
    paths = [write(damaged(c, data) if name == victim else c, name) for name, c in files.items()]
    try:
        X, Y = task.read(paths[0])
    except InputError as error:
        assert str(paths[0].parent) in str(error) and "\n" not in str(error)
        return
    assert len(X) == len(Y)
    if task is not json_lines:
        with suppress(InputError):
            (task := task.unfitted_copy()).judge(X, Y, task.prepare(X, Y))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
@given(data=st.data())
def test_a_damaged_array_under_a_valid_checksum_is_read_or_named(write, data):
    np.save(stream := io.BytesIO(), GRID)
    with zipfile.ZipFile(path := write(b""), "w") as archive:
        archive.writestr("images.npy", damaged(stream.getvalue(), data))
        archive.writestr("masks.npy", stream.getvalue())
    try:
        assert np.array_equal(Segmentation().read(path)[1], GRID)
    except InputError as error:
        assert str(error).startswith(str(path))


@given(data=st.data())
def test_a_damaged_picture_is_read_or_named(write, data):
    write(png_bytes(GRID[0]), "masks/a.png")
    path = write(damaged(png_bytes(GRID[1]), data), "images/a.png")
    try:
        assert np.array_equal(Segmentation().read(path.parents[1])[1], GRID[:1])
    except InputError as error:
        assert "a.png" in str(error) or "image a" in str(error)


class Enough(Exception):  # noqa: N818
    pass


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    ("task", "X", "Y", "text"),
    [
        (Tagging(), [["a"]], [["x"]], conllu_text([["a", "b"]])),
        (Transduction(), ["a"], ["b"], "abcdefghijklmnopqrstuvwxyz\n"),
        (WordOrdering(), [["a"]], [["a"]], "twelve characters\n"),
        (Multiclass(), [[1, 2]], [0], "1.000000,2.000000\n"),
        (Multiclass(), [[1, 2]], [0], "0 1:1.000000 2:2.000000\n"),
        (OCR(), [np.ones((1, 128))], ["a"], "1 a -1 1 1 0" + " 1" * 128 + "\n"),
    ],
    ids=["conllu", "pairs", "sentences", "csv", "svmlight", "letters"],
)
def test_predictions_begin_before_an_endless_input_ends(tmp_path, task, X, Y, text):
    os.mkfifo(path := tmp_path / "pipe")
    written = []

    def feed():
        with suppress(BrokenPipeError), open(path, "w") as pipe:
            while sum(written) < 30 << 20:
                written.append(pipe.write(text * 1000))

    def predict(X):
        raise Enough(sum(written))

    threading.Thread(target=feed, daemon=True).start()
    (task := task.unfitted_copy()).prepare(X, Y)
    with pytest.raises(Enough) as stop:
        next(task.annotate(path, predict))
    assert stop.value.args[0] < 8 << 20
