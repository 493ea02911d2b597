"""`check_task` on tasks that are broken on purpose."""

import random
from dataclasses import replace

import numpy as np
import pytest
from own_tasks import Counting, FullParity, Parity, Rewriting, Sorting, WalkSpace, WalkTask, Worth

from sp2rl import TaskError, check_task
from sp2rl.tasks import Chunking


class GoldPathOracle(FullParity):
    """Right only while no mistake has been made."""

    def oracle(self, x, state, y):
        return min(super().oracle(x, state, y), 1)


class LongWrongOracle(FullParity):
    """Wrong only at the second step of paths that are far too many to enumerate."""

    def oracle(self, x, state, y):
        return super().oracle(x, state, y) + 0.25 * (state == ("odd", "odd"))

    def sample_data(self, split="train"):
        rng = random.Random(0)
        return [rng.choices((0, 1), k=60)], [rng.choices(("even", "odd"), k=60)]


class NanOracle(FullParity):
    def oracle(self, x, state, y):
        return float("nan")


class DeadEnd(Parity):
    def actions(self, x, state):
        return [] if state == ("odd", "odd") else ["even", "odd"]


class NeverDone(Parity):
    def done(self, x, state):
        return False

    def features(self, x, state):
        return []

    def max_steps(self, x):
        return 50


class MayNeverStop(Counting):
    """Random paths end soon; a policy that never says stop does not."""

    def done(self, x, state):
        return state[-1:] == ("stop",)


class NegativeLoss(Parity):
    def loss(self, y, output):
        return super().loss(y, output) - 1


class NanLoss(Parity):
    def loss(self, y, output):
        return float("nan") if "even" not in output else 1.0


class ForgetfulKey(FullParity):
    def key(self, x, state):
        return None


class ShortSightedKey(FullParity):
    """The features differ only a step later."""

    def features(self, x, state):
        return [str(state[-3:-2])]

    def key(self, x, state):
        return state[-3:-2]


class HalvedStepLoss(FullParity):
    def step_loss(self, x, state, action, y):
        return (action != y[len(state)]) / 2


class IllegalReference(Parity):
    def reference(self, x, state, y):
        return "neither"


class Crashing(Parity):
    def loss(self, y, output):
        return 1 / output.count("odd")


class Trap(WalkSpace):
    def actions(self, state, out):
        if state[1] != 2:
            WalkSpace.actions(self, state, out)


class Treadmill(WalkSpace):
    def step(self, state, action):
        state[0] -= action


class PastTheEnd(WalkSpace):
    def features(self, state, out):
        out.add(self.lengths[state[0] + 100], 1.0)


class Blind(WalkSpace):
    def key(self, state):
        return 0


class Greedy(Worth):
    def costs(self, space, state, tally, actions, out):
        out[:] = -actions


class Undeclared(Worth):
    oracle = "none"


@pytest.mark.parametrize(
    ("task", "fault"),
    [
        (GoldPathOracle(), "wrong oracle: .* the best of all completions"),
        (LongWrongOracle(), "wrong oracle: .* following the oracle"),
        (NanOracle(), "wrong oracle"),
        (DeadEnd(), "dead end"),
        (NeverDone(), "endless episode"),
        (MayNeverStop(), "endless episode"),
        (NegativeLoss(), "bad loss: .* -1"),
        (NanLoss(), "bad loss: .* nan"),
        (ForgetfulKey(), "false state key: .* but their features differ"),
        (ShortSightedKey(), "false state key: .* later"),
        (HalvedStepLoss(), "false loss decomposition"),
        (IllegalReference(), "reference.. chose 'neither'"),
        (Crashing(), "crash: ZeroDivisionError"),
        (WalkTask(space=Trap), "dead end"),
        (WalkTask(space=Treadmill), "endless episode"),
        (WalkTask(space=PastTheEnd), "crash: IndexError"),
        (WalkTask(space=Blind), "false state key"),
        (WalkTask(max_width=2), "false max_width"),
        (WalkTask(scorer=Greedy), "wrong oracle"),
        (WalkTask(scorer=Undeclared), "unused oracle"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else type(value).__name__,
)
def test_each_fault_is_found(task, fault):
    with pytest.raises(TaskError, match=f"^{fault}"):
        check_task(task)


def test_the_failing_case_is_the_smallest_and_names_the_callers_example():
    X, Y = [[1] * 9, [0, 1], [1] * 5], [["odd"] * 9, ["even", "odd"], ["odd"] * 5]
    with pytest.raises(TaskError) as caught:
        check_task(GoldPathOracle(), X, Y)
    assert str(caught.value).splitlines()[1:] == [
        "  example 1: [0, 1]",
        "  gold output: ['even', 'odd']",
        "  after the actions: ['odd']",
    ]


@pytest.mark.parametrize("task", [Parity(), FullParity(), Sorting(), Rewriting(), Counting()])
def test_a_sound_task_passes_and_the_report_is_printed(task, capsys):
    report = check_task(task)
    assert "its mean loss is 0," in report.findings["oracle"]
    assert not report.compiled
    assert "as Python, because" in capsys.readouterr().out


def test_a_sound_array_task_is_compiled():
    assert check_task(WalkTask()).compiled


class Uncompilable(WalkSpace):
    def done(self, state):
        return bool(np.polyval([1, 0], state[0]) == 0) and random.Random(0).random() < 1


def test_the_report_says_why_a_task_is_not_compiled(caplog):
    report = check_task(WalkTask(space=Uncompilable))
    assert not report.compiled
    assert "test_check_task.py" in report.findings["runs"]
    assert "runs as Python" in caplog.text


def reversed_ids(rows):
    return rows._replace(ids=rows.ids[::-1].copy())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda chain: {"legal": np.ones_like(chain.legal)}, "legal actions of its node 0"),
        (lambda chain: {"features": reversed_ids(chain.features)}, "features of its row"),
        (lambda chain: {"targets": np.roll(chain.targets, 2, axis=1)}, "node"),
        (lambda chain: {"starts": chain.starts // 2}, "steps, but this path has"),
        (lambda chain: {"starts": chain.starts[1:]}, "an entry per example"),
        (lambda chain: {"groups": chain.groups + 5}, "out of range"),
        (lambda chain: {"targets": chain.targets.clip(max=1)}, "stands twice"),
    ],
)
def test_a_chain_that_is_not_the_space_is_found(change, cause):
    class Mistaken(Chunking):
        def prepare(self, X, Y):
            inputs = super().prepare(X, Y)
            return replace(inputs, chain=inputs.chain._replace(**change(inputs.chain)))

    X, Y = (part[:10] for part in Chunking().sample_data())
    assert "chain" in check_task(Chunking().exact_variant(), X, Y, examples=1).findings
    with pytest.raises(TaskError, match=f"false chain: .*{cause}"):
        check_task(Mistaken().exact_variant(), X, Y, examples=4)
