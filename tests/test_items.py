"""What a network sees of each built-in task: items, focus and symbols."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import sparse

from sp2rl import InputError
from sp2rl.catalog import TASKS
from sp2rl.checking.focus import check_focus, check_items
from sp2rl.checking.probe import Probe
from sp2rl.compiling import kernel
from sp2rl.search.batch import Batch
from sp2rl.search.focus import new_focus_table
from sp2rl.search.item_codes import ItemVocabulary
from sp2rl.tasks import (
    OCR,
    Multiclass,
    Multilabel,
    Parsing,
    Ranking,
    Segmentation,
    Transduction,
    VowelDuration,
    WordOrdering,
)

KINDS = {
    **dict.fromkeys(["chunking", "tagging", "parsing", "ordering"], "words"),
    **dict.fromkeys(["vowel", "multilabel", "ranking"], "vectors"),
    **dict.fromkeys(["ocr", "multiclass"], "images"),
    "transduction": "symbols",
    "segmentation": "pixels",
}


@pytest.fixture(autouse=True)
def hashes_may_wrap():
    with np.errstate(over="ignore"):
        yield


@cache
def prepared(name):
    task = TASKS[name].load()()
    X, Y = task.sample_data()
    size = 4 if name == "segmentation" else 60
    return Batch.for_training(task, X[:size], Y[:size])


def probe_of(batch, example):
    return Probe(batch, example, example, random.Random(0))


def after(batch, example, actions):
    """The view of the state that these actions lead to, and a function that views an action there."""
    probe = probe_of(batch, example)
    point = probe.root
    for action in actions:
        assert action in probe.actions(point)
        point = probe.child(point, action)
    return probe.view(point), lambda action: probe.action_view(point, action)


def local(view, first):
    return [item - first if item >= 0 else None for item in view.focus], view.symbols


@kernel
def write(table, space, state, action):
    table.write_state(space, state, 0)
    table.write_action(space, state, action, 0)


@pytest.mark.parametrize("name", TASKS)
def test_an_example_looks_the_same_alone_and_compiled(name):
    batch = prepared(name)
    assert batch.items.kind == KINDS[name]
    probe, first = probe_of(batch, 3), batch.items.starts[3]
    walk = probe.walk(probe.root, probe.at_random)
    check_items(probe)
    check_focus(probe, [walk])
    alone = probe_of(Batch.of(batch.task, [batch.X[3]]), 0)
    twin, table = alone.root, new_focus_table(batch.inputs, 1, 1)
    for point, action in zip(walk, walk[-1].path, strict=False):
        view, of_action = probe.view(point), probe.action_view(point, action)
        assert local(view, first) == local(alone.view(twin), 0)
        assert local(of_action, first) == local(alone.action_view(twin, action), 0)
        write(table, batch.inputs.space, point.state, action)
        assert (*table.focus[0], *table.symbols[0]) == view.focus + view.symbols
        assert (*table.action_focus[0], *table.action_symbols) == sum(of_action, ())
        twin = alone.child(twin, action)


@pytest.mark.parametrize("name", TASKS)
def test_an_empty_batch_has_the_sizes_of_training(name):
    batch = prepared(name)
    empty = Batch.of(batch.task, [])
    layouts = [replace(each.inputs.focus, node_symbols=None) for each in (empty, batch)]
    assert layouts[0] == layouts[1]
    assert empty.inputs.n_action_symbols == batch.inputs.n_action_symbols
    assert len(ItemVocabulary().fit(batch.items).encode(empty.items).ids) == 0


SHIFT, LEFT, RIGHT, DET, NSUBJ, OBJ, ROOT = range(7)
TREE = [(2, "det"), (3, "nsubj"), (0, "root"), (3, "obj")]


def test_a_parser_sees_its_stack_and_then_the_arc_to_label():
    sentence = ["the", "cat", "ate", "fish"]
    batch = Batch.for_training(Parsing(), [sentence] * 2, [TREE] * 2)
    assert batch.task.labels_ == ["det", "nsubj", "obj", "root"]
    assert (batch.items.words, batch.items.symbols) == (sentence * 2, [])
    the, cat, ate, fish = range(4, 8)
    path = [SHIFT, LEFT, DET, SHIFT]
    view = after(batch, 1, path)[0]
    assert view.focus == (cat, -1, -1, ate, fish, the, -1, -1, -1, -1, -1)
    assert view.symbols == (SHIFT, 0, 1, 1, 0, 1, 0, 0, 0)
    path += [LEFT, NSUBJ, SHIFT, SHIFT]
    assert after(batch, 1, path)[0].focus[:5] == (fish, ate, -1, -1, -1)
    view = after(batch, 1, [*path, RIGHT])[0]
    assert view == ((-1,) * 9 + (fish, ate), (RIGHT, 1, 2, 1, 1, 0, 0, 0, 0))
    path += [RIGHT, OBJ]
    assert after(batch, 1, path)[0].focus[5:9] == (cat, fish, -1, -1)
    view = after(batch, 1, [*path, LEFT])[0]
    assert view == ((-1,) * 9 + (ate, -1), (LEFT, 1, 1, 2, 0, 2, 3, 0, 0))


def test_a_parser_sees_tags_and_guesses_for_missing_ones():
    words, tags = ["the", "cat", "ate", "fish"], ["D", "N", "V", "N"]
    tokens = [(word, tag, tag.lower()) for word, tag in zip(words, tags, strict=True)]
    task = Batch.for_training(Parsing(), [tokens] * 4, [TREE] * 4).task
    items = Batch.of(task, [tokens, [(*token[:2], "_") for token in tokens]]).items
    assert items.symbols == [tags * 2, list("dnvn" * 2)]


def test_transduction_names_an_action_by_what_it_writes():
    X, Y = ["ab", "cb", "ba", "bc", "a", "c", "b"], ["KB", "KB", "BK", "BK", "K", "K", "B"]
    batch = Batch.of(Batch.for_training(Transduction(), X, Y).task, ["Ab", "c"], ["KB", "K"])
    rewrites = batch.task.rewrites_
    assert batch.items.symbols == [["b", "a", "c"]]
    token = {text: rewrites.tokens_.index(text) for text in "BK"}
    run = {text: rewrites.runs_.index([place]) for text, place in token.items()}
    view, action_view = after(batch, 0, [0])
    assert view.focus == (1,)
    assert view.symbols[:5] == (run["B"] + 2, 0, token["B"] + 2, 0, 0)
    assert action_view(0).symbols == after(batch, 1, [])[1](0).symbols == (run["K"],)


def test_inflection_has_its_features_on_each_item_and_copies_unseen_letters():
    X = [{"input": stem, "features": "V;PST"} for stem in ("walk", "talk", "lack")]
    task = Batch.for_training(Transduction(), X, [x["input"] + "ed" for x in X]).task
    batch = Batch.of(task, [{"input": "wλ", "features": "PST;V"}], ["wλed"])
    letters, bundles, first, second, *_ = batch.items.symbols
    assert (letters[1:3], bundles, first, second) == (
        ["λ", "w"],
        ["PST;V"] * 4,
        ["PST"] * 4,
        ["V"] * 4,
    )
    assert after(batch, 0, [0])[1](0).symbols == after(batch, 0, [0, 0])[1](0).symbols


def items_of(X, task=None):
    return Batch.for_training(task or Multiclass(), X, [0, 1] * (len(X) // 2)).items


@pytest.mark.parametrize(
    ("X", "vectors"),
    [
        ([[1.0, 0, 300], [2, 0, -5]], [[1, 0, 300], [2, 0, -5]]),
        (sparse.csr_array([[0, 2.0], [3, 0]]), [[0, 2], [3, 0]]),
        ([[5.0, "red"], [7.0, "blue"]], [[5, 0, 1], [7, 1, 0]]),
        ([{"size": 5.0}, {"size": 7.0, "weight": 2.0}], [[5, 0], [7, 2]]),
    ],
    ids=["dense", "sparse", "categories", "dictionaries"],
)
def test_vectors_are_the_users_own_columns(X, vectors):
    task = Multiclass()
    assert items_of(task.split_inputs(X), task).vectors.tolist() == vectors


def test_wide_sparse_vectors_stay_sparse():
    X = sparse.random_array((4, 5000), density=0.01, format="csr", dtype="f4", random_state=0)
    assert (Batch.for_training(Multiclass(), X, [0, 1, 0, 1]).items.vectors != X).nnz == 0


@pytest.mark.parametrize("layout", ["grey", "channels last", "channels first", "lists"])
def test_arrays_with_several_axes_are_images(layout):
    images = np.random.default_rng(0).random((4, 3, 6, 5), np.float32)
    images = images[:, :1] if layout == "grey" else images
    given = {"grey": images[:, 0], "channels last": images.transpose(0, 2, 3, 1)}.get(
        layout, images
    )
    X = given.tolist() if layout == "lists" else list(given)
    batch = Batch.for_training(Multiclass(), X, [0, 1, 0, 1])
    assert np.array_equal(batch.items.images, images)
    assert np.array_equal(Batch.of(batch.task, given.reshape(4, -1)).items.images, images)
    with pytest.raises(InputError, match="an image has the shape"):
        _ = Batch.of(batch.task, [given[0].T]).items


def test_flat_rows_are_images_only_if_they_look_like_them():
    digits, letters = prepared("multiclass"), prepared("ocr")
    assert np.array_equal(digits.items.images[5, 0], digits.X[5].reshape(8, 8))
    assert np.array_equal(letters.items.images[1, 0], np.reshape(letters.X[0][1], (16, 8)))
    noise = np.random.default_rng(0).normal(size=(20, 64))
    assert items_of(list(noise)).kind == "vectors"
    numbered = [np.append(1000 + number, x) for number, x in enumerate(digits.X)]
    assert items_of(numbered).vectors.shape == (60, 65)
    assert Batch.for_training(OCR(), [noise[:2, :9]], ["ab"]).items.vectors.shape == (2, 9)


@pytest.mark.parametrize(
    ("chain", "symbols"), [(True, (3, 2, 2, 0, -1, -1, -1, -1)), (False, (3,))]
)
def test_multilabel_sees_the_labels_taken_only_on_a_chain(chain, symbols):
    batch = Batch.for_training(Multilabel(chain=chain), [[0.0], [1.0]], [[1, 0, 1, 1]] * 2)
    assert after(batch, 1, [1, 2, 5])[0] == ((1,), symbols)


def test_ordering_sees_distinct_words_and_their_counts():
    Y = [["z", "y"], ["the", "cat", "the", "end"]]
    batch = Batch.for_training(WordOrdering(), Y, Y)
    assert batch.items.words == ["y", "z", "cat", "end", "the"]
    assert (batch.items.vectors.ravel().tolist(), batch.items.ordered) == ([1, 1, 1, 1, 2], False)
    view, action_view = after(batch, 1, [2, 0])
    assert (view, action_view(1)) == (((2, 4, -1), (2, 2)), ((3,), (0,)))


def test_ranking_hides_the_order_of_the_documents():
    documents, grades = [[float(n), 1.0] for n in range(8)], list(range(8))
    batch = Batch.for_training(Ranking(), [documents, documents[::-1]], [grades, grades[::-1]])
    vectors = batch.items.vectors
    assert vectors[:8].tolist() == vectors[8:].tolist() != documents
    assert after(batch, 1, [5])[0] == ((), (1,))
    (item,), _ = after(batch, 1, [])[1](5)
    assert vectors[item].tolist() == batch.X[1][np.argmax(batch.task.output(batch.X[1], [5]))]


def test_a_boundary_is_the_frames_beside_it():
    X = list(np.random.default_rng(0).random((2, 30, 2)))
    task = VowelDuration(min_length=1, max_length=30)
    batch = Batch.for_training(task, X, [(2, 10), (2, 14)])
    assert np.array_equal(batch.items.vectors, np.vstack(X))
    view, action_view = after(batch, 1, [])
    assert (view, action_view(0)) == (((-1,), (0,)), ((-1, 30), (0,)))
    view, action_view = after(batch, 1, [2])
    assert (view, action_view(30).focus) == (((32,), (1,)), (59, -1))
    # Lengths 1, 6, 10, 16 and 28 are -11, -2.4, 0.1, 2.4 and 5.2 deviations from the usual one.
    assert [action_view(2 + n).symbols[0] for n in (1, 6, 10, 16, 28)] == [1, 2, 3, 4, 5]


def test_a_pixel_sees_the_labels_of_its_neighbours():
    drawing = np.array([[0, 9, 9], [9, 0, 0]])
    batch = Batch.for_training(Segmentation(), [drawing.T, drawing], [drawing.T, drawing])
    assert batch.items.symbols == [list("011010" + "011100")]
    assert batch.items.widths.tolist() == [2, 3]
    assert after(batch, 1, [0, 1, 1, 1])[0] == ((10,), (2, 2, 1, 2, 0, 0, 0))
    photos = prepared("segmentation")
    assert np.allclose(photos.items.vectors, np.reshape(photos.X, (-1, 3)))
