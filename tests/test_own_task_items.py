"""Items, focus and symbols in a user's own task, and what `check_task` finds wrong with them."""

import random
from dataclasses import replace

import numpy as np
import pytest
from own_tasks import FullParity, Parity, Sorting, WalkSpace, WalkTask
from scipy import sparse

import sp2rl
from sp2rl import InputError, TaskError, check_task
from sp2rl.checking.probe import Probe
from sp2rl.search.batch import Batch
from sp2rl.search.items import NO_FOCUS, FocusLayout, Items
from sp2rl.tasks import Tagging


class FocusedParity(FullParity):
    def network_items(self, x):
        return {"symbols": x}

    def focus(self, x, state):
        return [len(state), len(state) + 1 if len(state) + 1 < len(x) else None]

    def symbols(self, x, state):
        return state[-1:]


class FeaturelessParity(FocusedParity):
    features = sp2rl.Task.features


class PointingSorter(Sorting):
    action_features = sp2rl.Task.action_features

    def network_items(self, x):
        return {"vectors": x, "ordered": False}

    def action_focus(self, x, state, action):
        return x.index(action)


def prepared(task):
    return Batch.for_training(task, *task.sample_data())


def probe_of(task, X, Y, example):
    return Probe(Batch.of(task, X, Y), example, example, random.Random(0))


@pytest.mark.parametrize("kind", [FocusedParity, FeaturelessParity])
def test_item_numbers_become_those_of_the_batch(kind):
    task = prepared(kind()).task
    probe = probe_of(task, [[1], [0, 1]], [["odd"], ["even", "odd"]], 1)
    assert probe.batch.items.symbols == [["1", "0", "1"]]
    assert list(task.action_names()) == ["even", "odd"]
    assert probe.view(probe.root) == ((1, 2), (-1,))
    even, odd = (probe.view(probe.child(probe.root, action)) for action in (0, 1))
    assert even.focus == odd.focus == (2, -1)
    assert even.symbols != odd.symbols
    assert probe.action_view(probe.root, 1) == ((), (1,))
    assert "symbols; a state has 2 in focus" in check_task(kind(), verbose=False).findings["items"]


def test_candidates_are_of_one_kind_unless_the_task_says_otherwise():
    class TwoKinds(PointingSorter):
        def action_symbol(self, x, state, action):
            return action % 2

    X, Y = [[3, 1], [7, 5, 6]], [[1, 3], [5, 6, 7]]
    probe = probe_of(prepared(PointingSorter()).task, X, Y, 1)
    assert probe.batch.items.vectors.tolist() == [[3], [1], [7], [5], [6]]
    assert not probe.batch.items.ordered
    assert probe.batch.inputs.focus == FocusLayout(places=0, action_places=1, action_symbols=1)
    assert [probe.action_view(probe.root, a) for a in range(3)] == [((n,), (0,)) for n in (3, 4, 2)]
    probe = probe_of(prepared(TwoKinds()).task, X, Y, 1)
    five, six, seven = (probe.action_view(probe.root, action).symbols for action in range(3))
    assert five == seven != six
    check_task(PointingSorter(), verbose=False)


def with_items(function):
    class Given(FocusedParity):
        def network_items(self, x):
            return function(x)

    return Given()


@pytest.mark.parametrize(
    ("function", "kind", "shape"),
    [
        (lambda x: {"words": list(map(str, x)), "symbols": [(b, -b) for b in x]}, "words", None),
        (lambda x: {"vectors": np.ones((len(x), 3))}, "vectors", (3,)),
        (lambda x: {"vectors": sparse.csr_array((len(x), 9000))}, "vectors", (9000,)),
        (lambda x: {"images": np.ones((len(x), 4, 5))}, "images", (1, 4, 5)),
        (lambda x: {"vectors": x, "width": len(x)}, "pixels", (1,)),
    ],
)
def test_each_kind_of_items_keeps_its_form_in_any_batch(function, kind, shape):
    task = prepared(with_items(function)).task
    for X in ([], [[]], [[1, 0], [], [1]]):
        items = Batch.of(task, X).items
        numbers = items.vectors if items.images is None else items.images
        assert items.starts.tolist() == [0, *np.cumsum(list(map(len, X)))]
        assert (items.kind, shape and numbers.shape[1:]) == (kind, shape)
        assert len(items.symbols) == 2 * (kind == "words")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x, "must return a dictionary"),
        (lambda x: {"word": x}, "must return a dictionary"),
        (lambda x: {"words": "ab"}, "give the letters of a text as symbols"),
        (lambda x: {"symbols": x, "vectors": x[1:]}, "an entry per item"),
        (lambda x: {"symbols": [(1,), (1, 2)]}, "equally many symbols"),
        (lambda x: {"vectors": [np.nan]}, "NaN"),
        (lambda x: {"vectors": ["one"]}, "bad items"),
        (lambda x: {"vectors": x, "width": 7}, "do not fill rows"),
        (lambda x: {"symbols": []}, "no item for any"),
        (
            lambda x: {"vectors": np.eye(len(x))},
            r"example \d+: its items have vectors of \d numbers",
        ),
    ],
)
def test_bad_items_are_refused(function, message):
    with pytest.raises(InputError, match=message):
        _ = prepared(with_items(function)).items


def test_a_linear_model_asks_for_the_items_of_one_input_and_stores_the_symbols(tmp_path):
    calls = []
    task = with_items(lambda x: calls.append(x) or {"symbols": x})
    X, Y = task.sample_data()
    assert sp2rl.DAgger(task, random_state=0).fit(X, Y).predict(X) == Y
    assert len(calls) == 1
    model = sp2rl.DAgger(FocusedParity(), random_state=0).fit(X, Y)
    model.save(tmp_path / "model.sp2rl")
    tasks = model.task_, sp2rl.load(tmp_path / "model.sp2rl", trusted=[FocusedParity]).task_
    one, other = (probe_of(task, X, Y, 1) for task in tasks)
    assert one.batch.inputs.focus == other.batch.inputs.focus
    assert one.view(one.child(one.root, 1)) == other.view(other.child(other.root, 1))


def test_symbols_keep_their_ids_when_more_are_learned():
    class Remembering(FocusedParity):
        def symbols(self, x, state):
            return x[len(state)]

    old = prepared(Remembering()).task
    new = Batch.extending(old, [[5, 6, 1]], [["odd"] * 3])[0].task

    def ids(task, values):
        probes = (probe_of(task, [[value]], [["odd"]], 0) for value in values)
        return [probe.view(probe.root).symbols for probe in probes]

    assert ids(old, [0, 1, 9]) == ids(new, [0, 1, 9])
    assert ids(old, [5])[0] not in ids(old, [0, 1])
    assert len(set(ids(new, [0, 1, 5, 6, 9]))) == 5


class Namesakes:
    symbols = "01"

    def focus(self):
        return "something else"


class OtherMeanings(Parity, Namesakes):
    items: int = 3

    def features(self, x, state):
        return [*super().features(x, state), self.symbols[0], self.focus()]


class NamesakeSpace(WalkSpace):
    symbols: np.ndarray
    focus: int

    def features(self, state, out):
        out.add(self.symbols[state[1]] + self.focus, 1.0)


class NamesakeWalk(WalkTask):
    def encode(self, X):
        return replace(super().encode(X), space=NamesakeSpace(np.array(X), np.arange(9), 1))

    def items(self):
        return "something else"


@pytest.mark.parametrize("task", [OtherMeanings(), NamesakeWalk()], ids=["python", "arrays"])
def test_the_names_stay_free_for_other_purposes(task):
    report = check_task(task, verbose=False)
    assert report.findings["items"].startswith("none")
    assert report.compiled == isinstance(task, WalkTask)
    assert prepared(task).inputs.focus == NO_FOCUS
    X, Y = task.sample_data()
    assert sp2rl.DAgger(task, random_state=0).fit(X, Y).predict(X) == Y


class Unfocused(FocusedParity):
    focus = None


class Shadowing(FocusedParity):
    items: int = 3


class PastTheEnd(FocusedParity):
    def focus(self, x, state):
        return [len(state) + 1]


class BeforeTheStart(FocusedParity):
    def focus(self, x, state):
        return [len(state) - 1]


class LongMemory(FocusedParity):
    def symbols(self, x, state):
        return state[-2:]


class AllAlike(PointingSorter):
    def action_focus(self, x, state, action):
        return 0


class Steps(WalkSpace):
    """Item `i` of an example is the step that has `i` more after it."""

    def focus(self, state, out):
        out[0] = self.lengths[: state[2]].sum() + state[0] - 1

    def symbols(self, state, out):
        out[0] = state[1]


class LocalSteps(Steps):
    def focus(self, state, out):
        out[0] = state[0] - 1


class FocusedWalk(WalkTask):
    space: type = Steps
    n_sums: int | None = 7

    def encode(self, X):
        layout = FocusLayout(places=1, symbols=(self.n_sums or max(X),))
        return replace(super().encode(X), focus=layout)

    def items(self, X, inputs):
        return Items(starts=sp2rl.offsets(X), symbols=[[str(n) for x in X for n in range(x)]])


class NoItems(FocusedWalk):
    def items(self, X, inputs):
        return None


class CentredWalk(FocusedWalk):
    def items(self, X, inputs):
        return Items(starts=sp2rl.offsets(X), vectors=np.repeat(X - np.mean(X), X)[:, None])


class FalseNodes(Tagging):
    tags_alone: bool = True

    def prepare(self, X, Y):
        inputs = super().prepare(X, Y)
        layout = replace(inputs.focus, node_symbols=inputs.focus.node_symbols[:, ::-1])
        return replace(inputs, focus=layout)

    def sample_data(self, split="train"):
        return [["a", "b", "c"]], [["X", "Y", "X"]]


@pytest.mark.parametrize(
    ("task", "fault"),
    [
        (Unfocused(), r"Unfocused needs focus\(\) or action_focus"),
        (Shadowing(), "Shadowing has network_items.., so rename its `items`"),
        (PastTheEnd(), "bad focus: focus.. gives 2, but the input has 2 items"),
        (BeforeTheStart(), "bad focus: focus.. gives -1"),
        (LongMemory(), "false state key: .* their focus or their symbols differ"),
        (AllAlike(), "indistinct actions"),
        (FocusedWalk(space=LocalSteps), "bad focus: .* numbered through all the examples"),
        (FocusedWalk(n_sums=2), "the task gave a symbol outside the range"),
        (FocusedWalk(n_sums=None), "varying sizes"),
        (NoItems(), "no items"),
        (CentredWalk(), "varying items: the example's vectors"),
        (FalseNodes(), "false chain: the node_symbols"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else type(value).__name__,
)
def test_each_fault_is_found(task, fault):
    with pytest.raises(TaskError, match=f"^{fault}"):
        check_task(task, verbose=False)
