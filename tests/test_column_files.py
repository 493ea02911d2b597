"""Column files as users save them, and data sets by name."""

import bz2
import functools
import gzip
import hashlib
import http.server
import lzma
import threading

import pytest
from conlleval_rules import conlleval_rows
from hypothesis import given
from hypothesis import strategies as st

from sp2rl import InputError
from sp2rl.data import downloads as datasets
from sp2rl.tasks import Chunking, Tagging

CLEAN = "# # O\nSão NP B-LOC\n1\u00a0000 CD I-LOC\n\n😀 X O\n"
EXPECTED = (
    [[("#", "#"), ("São", "NP"), ("1\u00a0000", "CD")], [("😀", "X")]],
    [["O", "B-LOC", "I-LOC"], ["O"]],
)
VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(" ", "\t"),
    "tabs and spaces": CLEAN.replace(" ", "\t", 3),
    "aligned": CLEAN.replace(" ", "    "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no final newline": CLEAN.rstrip("\n"),
    "white separators": "\n \n" + CLEAN.replace("\n\n", "\n \t\n\n") + "\n\n",
    "trailing blanks": CLEAN.replace("\n", " \n"),
    "spreadsheet": CLEAN.replace(" ", "\t").replace("\n\n", "\n\t\t\n"),
    "document marks": "-DOCSTART- -X- -X- O\n\n" + CLEAN.replace("\n\n", "\n-DOCSTART- O\n"),
    "header": "Word POS ner_tag\n" + CLEAN,
    "comments": "# sent_id = 1\n# text = São\n" + CLEAN.replace(" ", "\t"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_as_the_clean_file_and_conlleval_reads_their_output(tmp_path, variant):
    path = tmp_path / "data.txt"
    path.write_bytes(VARIANTS[variant].encode())
    assert Chunking().read(path) == EXPECTED
    (task := Chunking()).prepare(*EXPECTED)
    written = "".join(task.annotate(path, lambda X: [["B-P"] * len(x) for x in X]))
    assert conlleval_rows(written, "\t" if "\t" in written else " ") == [
        [(word, gold, "B-P") for (word, _), gold in zip(x, y, strict=True)]
        for x, y in zip(*EXPECTED, strict=True)
    ]


@pytest.mark.parametrize(
    ("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)]
)
def test_compressed_files(tmp_path, suffix, compress):
    path = tmp_path / f"data.{suffix}"
    path.write_bytes(compress(CLEAN.encode()))
    assert Chunking().read(path) == EXPECTED
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match=f"data.{suffix}: "):
        Chunking().read(path)


def test_with_tabs_a_token_may_hold_spaces(tmp_path):
    (tmp_path / "data").write_text("New York\tB-LOC\nis\tO\n")
    assert Chunking().read(tmp_path / "data") == ([[("New York",), ("is",)]], [["B-LOC", "O"]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "data: the file has no tokens"),
        (b"\n \n", "data: the file has no tokens"),
        (b"a N O\n\nb O\n", r"data, line 3: 2 column\(s\), but line 1 has 3"),
        (b"a\nb\n", "line 1: only one column.*tab or spaces"),
        (b"a N B-A\nb V VB\n", "line 2: 'VB' is not a span tag"),
        (b'"a"\t"O"\n', "line 1: every cell is in quotes.*--format csv"),
        ("a N O\né N O\n".encode("latin-1"), "line 2: not utf-8 text.*--encoding"),
        (b"a N O\n" * 300_000 + b"\xe9 N O\n", "line 300001: not utf-8"),
        ("a N O\n".encode("utf-16"), "line 1: .*--encoding"),
        ("a N O\n".encode("utf-16-le"), "line 1: .*--encoding"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_the_line_and_the_cause(tmp_path, content, message):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Chunking().read(tmp_path / "data")


cells = st.text(
    st.characters(exclude_categories=["Cc", "Cs", "Z"], exclude_characters="\ufeff="),
    min_size=1,
    max_size=4,
)


@given(
    st.lists(
        st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=3), min_size=1, max_size=3
    ),
    st.sampled_from(" \t"),
)
def test_what_is_written_is_read(tmp_path_factory, sentences, gap):
    path = tmp_path_factory.getbasetemp() / "written"
    path.write_bytes("\n\n".join("\n".join(map(gap.join, rows)) for rows in sentences).encode())
    assert Tagging(word_column=1, feature_columns=[2], tag_column=3).read(
        path, format="columns"
    ) == (
        [[row[:2] for row in s] for s in sentences],
        [[row[2] for row in s] for s in sentences],
    )


@given(
    st.lists(
        st.sampled_from(
            ["a", "#", " = ", " ", "\t", "\n", "\n\n", "\r", "-DOCSTART-", "\x0c", "\u00a0", "\x1f"]
        ),
        max_size=14,
    )
)
def test_any_text_is_read_in_one_shape_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes("".join(pieces).encode())
    try:
        X, Y = Tagging().read(path)
    except InputError:
        return
    assert len({len(token) for x in X for token in x}) == 1
    assert list(map(len, X)) == list(map(len, Y))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server in place of the public one, and a small file in place of CoNLL-2000's."""
    served = tmp_path / "served" / "conll2000"
    served.mkdir(parents=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SP2RL_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SP2RL_DATA", str(tmp_path / "downloads"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        digest = hashlib.sha256(CLEAN.encode()).hexdigest()
        monkeypatch.setitem(
            datasets.datasets()["conll2000"]["splits"], "train", {"train.txt": digest}
        )
        yield served / "train.txt"
        server.shutdown()


def test_a_named_data_set_is_downloaded_once(mirror):
    mirror.write_bytes(CLEAN.encode())
    assert Chunking().read("conll2000:train") == EXPECTED
    mirror.unlink()
    assert Chunking().read("conll2000:train") == EXPECTED


def test_a_missing_or_altered_download_is_refused(mirror, tmp_path):
    with pytest.raises(InputError, match="cannot download"):
        Chunking().read("conll2000:train")
    mirror.write_bytes(CLEAN.encode() + b"x N O\n")
    with pytest.raises(InputError, match="SHA-256"):
        Chunking().read("conll2000:train")
    assert not list((tmp_path / "downloads").rglob("*.txt"))
    with pytest.raises(InputError, match="did you mean 'conll2000'"):
        Chunking().read("conll200:train")
