"""The parser's trees, oracle, metrics and files."""

from itertools import combinations, product
from pathlib import Path

import conllu
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from language_walks import assert_exact, merged_states, walk, zero_one

import sp2rl
from sp2rl import InputError
from sp2rl.policies import OraclePolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch
from sp2rl.tasks import Parsing
from sp2rl.tasks.parsing.trees import first_fault, has_crossing_arcs

SAMPLE = """\
# sent_id = 1
1-2\tdon't\t_\t_\t_\t_\t_\t_\t_\t_
1\tdo\tdo\tAUX\tVBP\t_\t3\taux\t_\t_
2\tn't\tnot\tPART\tRB\t_\t3\tadvmod\t_\t_
3\tgo\u00a0on\tgo\tVERB\tVB\tMood=Imp\t0\troot\t_\tSpaceAfter=No
3.1\tgo\t_\t_\t_\t_\t_\t_\t3:conj\t_

# sent_id = 2
1\t#\t#\tSYM\tNN\t_\t0\troot\t_\t_

"""


def is_tree(heads):
    def reaches_root(word):
        for _ in heads:
            word = heads[word - 1] if word else 0
        return word == 0

    return all(map(reaches_root, range(1, len(heads) + 1)))


def crosses(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, 1)]
    return any(a < c < b < d for (a, b), (c, d) in combinations(sorted(arcs), 2))


def all_trees(size, roots=1):
    candidates = product(range(size + 1), repeat=size)
    return [heads for heads in candidates if heads.count(0) == roots and is_tree(heads)]


def labelled(heads, labels="a"):
    return [(h, labels[i % len(labels)] if h else "root") for i, h in enumerate(heads)]


def batch_of(Y, trained_on=None, **settings):
    def words(trees):
        return [[(f"w{i}", "T") for i in range(len(tree))] for tree in trees]

    task = Batch.for_training(Parsing(**settings), words(trained_on or Y), trained_on or Y).task
    return Batch.of(task, words(Y), Y)


def wrong_words(gold, tree):
    return np.mean([one != other for one, other in zip(gold, tree, strict=True)])


def wrong_heads(gold, tree):
    return np.mean([one[0] != other[0] for one, other in zip(gold, tree, strict=True)])


def projective(size):
    return [heads for heads in all_trees(size) if not crosses(heads)]


@pytest.fixture(scope="module")
def model():
    X, Y = Parsing().sample_data()
    return sp2rl.CPI(Parsing(), max_iter=3).fit(X[:400], Y[:400])


def test_the_oracle_is_exact_in_every_state_of_every_small_projective_tree():
    trees = [*projective(1), *projective(2), *projective(3), *projective(4), *projective(5)[::12]]
    assert_exact(batch_of(list(map(labelled, trees))), wrong_words)


@pytest.mark.parametrize(
    ("loss", "reference"), [("las", wrong_words), ("uas", wrong_heads), ("zero_one", zero_one)]
)
def test_the_oracle_is_exact_with_labels_known_and_unknown(loss, reference):
    Y = [labelled(heads, labels) for heads in projective(3) for labels in ("ab", "a?")]
    Y.append([(2, "root"), (0, "a")])
    assert_exact(batch_of(Y, [labelled((2, 3, 0), "ab")], loss=loss), reference)


def test_paths_build_exactly_the_projective_trees_with_one_root():
    trees = walk(batch_of([labelled((0, 1, 1, 1))]), 0, wrong_words)[1]
    assert set(map(tuple, trees)) == {tuple(labelled(heads)) for heads in projective(4)}


def test_crossing_arcs_and_several_roots_get_an_approximate_oracle_and_a_true_loss():
    odd = [heads for heads in all_trees(4) if crosses(heads)][::3] + all_trees(3, roots=2)
    for heads in odd:
        batch = batch_of([labelled(heads)])
        assert batch.oracle == "approximate"
        for visit in walk(batch, 0, wrong_words)[0]:
            chosen = np.array(visit.least)[visit.costs == visit.costs.min()]
            assert chosen.min() <= min(visit.least) + 1 / len(heads) + 1e-9


def test_crossings_and_cycles_are_found():
    for heads in product(range(5), repeat=4):
        flat, starts = np.array(heads, np.int32), np.array([0, 4])
        assert (first_fault(starts, flat) is None) == is_tree(heads)
        if is_tree(heads):
            assert has_crossing_arcs(starts, flat)[0] == crosses(heads)


def test_equal_keys_mean_equal_futures():
    assert merged_states(batch_of([labelled((0, 1, 1, 1))]), 0, wrong_words) > 0


def test_it_learns_and_always_gives_a_tree(model):
    X, Y = Parsing().sample_data("dev")
    assert model.evaluate(X, Y)["las"] > 0.8
    strange = [[("?", X[0][0][1])] * size for size in (1, 2, 300)]
    for tree in model.predict(X + strange):
        heads = [head for head, _ in tree]
        assert is_tree(heads) and [label for head, label in tree if head == 0] == ["root"]
    assert model.predict([[]]) == [[]] and model.predict([]) == []


def test_the_oracle_rebuilds_the_built_in_trees(model):
    batch = Batch.of(model.task_, *Parsing().sample_data("dev"))
    assert batch.outputs(roll_out(batch, OraclePolicy())) == batch.Y


def test_bare_words_and_crossing_arcs_train():
    X, Y = [list("abcd"), list("ab")] * 10, [labelled((3, 4, 0, 3)), labelled((2, 0))] * 10
    assert sp2rl.CPI(Parsing()).fit(X, Y).evaluate(X, Y)["las"] == pytest.approx(5 / 6)


def test_metrics_count_every_word():
    gold = [[(2, "nmod:poss"), (0, "root"), (2, "punct")], [(0, "root")]]
    made = [[(2, "nmod"), (0, "root"), (1, "punct")], [(0, "dep")]]
    assert Parsing().metrics(gold, made) == {"las": 0.25, "uas": 0.75, "las_universal": 0.5}


def test_describe_shows_stack_buffer_and_arcs():
    task = batch_of([labelled((2, 0, 2))]).task
    text = task.describe(["x", "y", "z"], np.array([0, 1, 3, 0], np.int32))
    assert text == "stack: y\nbuffer: z ROOT\na(y, x)"


@pytest.mark.parametrize(
    "change", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").strip()]
)
def test_reading_agrees_with_the_conllu_package(tmp_path, change):
    path = tmp_path / "a.conllu"
    path.write_bytes(change(SAMPLE).encode())
    X, Y = Parsing().read(path)
    words = [[w for w in tree if isinstance(w["id"], int)] for tree in conllu.parse(SAMPLE)]
    assert [[token[:2] for token in x] for x in X] == [
        [(w["form"], w["upos"]) for w in tree] for tree in words
    ]
    assert [[(w["head"], w["deprel"]) for w in tree] for tree in words] == Y


def test_annotate_fills_two_columns_and_ignores_the_gold_ones(tmp_path, write):
    model = sp2rl.CPI(Parsing()).fit(*Parsing().read(write(SAMPLE)))

    def blanked(text):
        rows = [line.split("\t") for line in text.split("\n")]
        return "\n".join("\t".join([*r[:6], "_", "_", *r[8:]] if r[1:] else r) for r in rows)

    outputs = []
    for text in (SAMPLE, blanked(SAMPLE)):
        (tmp_path / "a").write_text(text, "utf-8")
        outputs.append("".join(model.task_.annotate(tmp_path / "a", model.predict)))
    assert outputs[0] == outputs[1] and blanked(outputs[0]) == blanked(SAMPLE)
    assert [tree.to_tree().token["deprel"] for tree in conllu.parse(outputs[0])] == ["root"] * 2


def test_an_untagged_file_is_refused(tmp_path, model):
    (tmp_path / "a").write_text("1\tgo" + "\t_" * 8)
    with pytest.raises(InputError, match="UPOS is empty"):
        list(model.task_.annotate(tmp_path / "a", model.predict))


def test_tags_of_another_tag_set_are_refused(model):
    X = Parsing().sample_data("dev")[0]
    other = [[(word, tag.swapcase()) for word, tag in x] for x in X]
    for inputs in (other[:1], [X[0], *other]):
        with pytest.raises(InputError, match=r"UPOS: example . shares no tag"):
            model.predict(inputs)


def test_a_sentence_is_judged_and_parsed_whatever_its_batch(model):
    X = Parsing().sample_data("dev")[0][:20]
    rare, untagged = [("$", "SYM")], [(word, "_") for word, _ in X[0]]
    assert model.predict([rare]) == model.predict([rare, *X])[:1] == [[(0, "root")]]
    for strange in (untagged, [(word, tag.lower()) for word, tag in max(X, key=len)]):
        with pytest.raises(InputError, match="example 20"):
            model.predict([*X, strange])


def test_a_parser_of_partly_tagged_data_takes_an_untagged_sentence():
    X, Y = (part[:40] for part in Parsing().sample_data("train"))
    X[:4] = [[(word, "_") for word, _ in x] for x in X[:4]]
    assert len(sp2rl.CPI(Parsing(), max_iter=1).fit(X, Y).predict(X[:1])[0]) == len(X[0])


def test_gold_labels_of_another_set_are_refused_unless_only_heads_count(model, tmp_path):
    X, Y = (part[:40] for part in Parsing().sample_data("dev"))
    upper = [[(head, label.upper()) for head, label in y] for y in Y]
    (tmp_path / "a").write_text("1\tgo\t_\tVERB\t_\t_\t0\tROOT\t_\t_\n")
    with pytest.raises(InputError, match="share no label"):
        model.evaluate(X, upper)
    with pytest.raises(InputError, match=r"a: .* share no label .* 'ROOT'"):
        model.task_.read(tmp_path / "a")
    heads = sp2rl.CPI(Parsing(loss="uas"), max_iter=1).fit(X, Y)
    assert heads.evaluate(X, upper)["uas"] == heads.evaluate(X, Y)["uas"]
    assert heads.task_.read(tmp_path / "a")[1] == [[(0, "ROOT")]]


def finely_tagged(split, fine=lambda tag: tag):
    """The main tag tells only nouns from the rest, so a parser leans on the two others."""
    X, Y = (part[:400] for part in Parsing().sample_data(split))
    return [[(w, "N" if t == "NOUN" else "X", fine(t), fine(t[0])) for w, t in x] for x in X], Y


@pytest.mark.parametrize("fine", [lambda tag: "_", str.swapcase], ids=["empty", "unknown"])
def test_a_parser_given_no_further_tags_is_as_good_as_one_trained_without(fine, tmp_path):
    def las(model, fine):
        return model.evaluate(*finely_tagged("dev", fine))["las"]

    sp2rl.CPI(Parsing(), max_iter=3).fit(*finely_tagged("train")).save(tmp_path / "model")
    plain = sp2rl.CPI(Parsing(), max_iter=3).fit(*finely_tagged("train", lambda tag: "_"))
    assert las(sp2rl.load(tmp_path / "model"), fine) > las(plain, fine) - 0.02
    assert las(plain, str) == las(plain, fine)


def test_a_released_model_still_parses_input_without_its_further_tags(caplog):
    old = sp2rl.load(Path(__file__).with_name("released") / "v1-parsing-tags.sp2rl")
    X = finely_tagged("dev", lambda tag: "_")[0]
    assert list(map(len, old.predict(X))) == list(map(len, X))
    assert "XPOS is empty" in caplog.text


def test_going_on_learns_new_relations_and_tags(model):
    X, Y = [[("oh", "NEW"), ("dear", "NEWER")]] * 20, [[(2, "brand:new"), (0, "top")]] * 20
    labels = list(model.task_.labels_)
    tuned = sp2rl.SSVM(Parsing(), init=model, beam=1).fit(X, Y)
    assert tuned.predict(X[:1]) == Y[:1]
    assert tuned.task_.labels_ == [*labels, "brand:new", "top"] and model.task_.labels_ == labels
    assert tuned.evaluate(*Parsing().sample_data("dev"))["las"] > 0.8


@pytest.mark.parametrize("made", [[[(0, "a")]], [[(0, "a"), (1, "a")], [(0, "a")]]])
def test_metrics_refuse_outputs_that_do_not_pair_up(made):
    with pytest.raises(InputError, match=r"gold output"):
        Parsing().metrics([[(0, "a")], [(0, "a"), (1, "a")]], made)


@pytest.mark.parametrize(
    ("head", "cause"), [("_", "HEAD must be"), ("9", "head 9 is neither"), ("1", "cycle")]
)
def test_a_bad_head_names_its_line(tmp_path, head, cause):
    (tmp_path / "a").write_text(SAMPLE.replace("3\taux", f"{head}\taux"), "utf-8")
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        Parsing().read(tmp_path / "a")


@given(st.lists(st.sampled_from(["0", "1", "2", "3", "-1", "_", "²", "", "9" * 12]), max_size=4))
def test_any_heads_give_their_tree_or_an_input_error(tmp_path_factory, heads):
    path = tmp_path_factory.getbasetemp() / "heads.conllu"
    path.write_text("".join(f"{i}\tw\t_\tT\t_\t_\t{h}\ta\t_\t_\n" for i, h in enumerate(heads, 1)))
    numbers = [int(head) if head in ("0", "1", "2", "3") else 99 for head in heads]
    if heads and max(numbers) <= len(heads) and is_tree(numbers):
        assert Parsing().read(path)[1] == [[(head, "a") for head in numbers]]
    else:
        with pytest.raises(InputError):
            Parsing().read(path)


@pytest.mark.parametrize(
    ("task", "tree", "cause"),
    [
        (Parsing(), [0, 1], "word 1: expected"),
        (Parsing(), [(0, "root"), ("1", "a")], "word 2: expected"),
        (Parsing(), [(0, "root")], "2 tokens but 1"),
        (Parsing(templates=["s0.wrod"]), labelled((0, 1)), "did you mean 's0.word'"),
        (Parsing(loss="f1"), labelled((0, 1)), "unknown loss"),
    ],
)
def test_bad_examples_and_settings_are_refused(task, tree, cause):
    with pytest.raises(InputError, match=cause):
        sp2rl.CPI(task).fit([["a", "b"]], [tree])
