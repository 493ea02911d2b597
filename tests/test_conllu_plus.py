"""CoNLL-U Plus: the fields are those that `global.columns` names."""

import conllu as reference
import pytest

from sp2rl import InputError
from sp2rl.data import findings
from sp2rl.data.formats import conllu
from sp2rl.data.text import TextFile
from sp2rl.tasks import Tagging
from sp2rl.tasks.parsing import treebanks

WORDS = [
    {"ID": "1", "FORM": "#tag", "UPOS": "NOUN", "HEAD": "2", "DEPREL": "nsubj", "NE": "B-X"},
    {"ID": "2", "FORM": "10 000", "UPOS": "NUM", "HEAD": "0", "DEPREL": "root", "NE": "O"},
]


def text_of(names, sentences=2):
    rows = "".join("\t".join(w.get(name, "_") for name in names.split()) + "\n" for w in WORDS)
    return f"# global.columns = {names}\n" + f"# text = a\n{rows}\n" * sentences


def parsed(path):
    def predict(X):
        return [[(0, "top"), (1, "dep")] for _ in X]

    return "".join(conllu.annotate(TextFile(path), predict, ["form"], ["head", "deprel"]))


@pytest.mark.parametrize(
    "names",
    [
        "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC NE",
        "ID NE DEPREL HEAD UPOS FORM",
        "FORM UPOS HEAD DEPREL",
    ],
)
def test_fields_are_read_by_name(write, names):
    path = write(text_of(names))
    assert conllu.is_conllu(TextFile(path))
    with findings.collected() as found:
        X, Y = treebanks.read(TextFile(path), ["form", "upos", "xpos"])
    assert X == [[("#tag", "NOUN", "_"), ("10 000", "NUM", "_")]] * 2
    assert Y == [[(2, "nsubj"), (0, "root")]] * 2
    assert found[0] == "CoNLL-U Plus"
    assert Tagging().read(path)[1] == [["NOUN", "NUM"]] * 2


@pytest.mark.parametrize("names", ["ID NE DEPREL FORM HEAD", "ID FORM NE"])
def test_other_fields_are_kept_and_missing_ones_are_added(write, names):
    found = reference.parse(parsed(write(text_of(names))))
    assert [[(w["form"], w["ne"], w["head"], w["deprel"]) for w in tree] for tree in found] == [
        [("#tag", "B-X", 0, "top"), ("10 000", "O", 1, "dep")]
    ] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (text_of("ID UPOS"), "line 1: global.columns must name FORM"),
        (text_of("ID FORM").replace("FORM", "FORM UPOS"), "line 3: 2 field.*names 3"),
    ],
)
def test_a_wrong_declaration_is_named(write, text, cause):
    with pytest.raises(InputError, match=cause):
        parsed(write(text))
