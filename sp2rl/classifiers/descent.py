"""Train an online classifier on decisions: score a state, ask the loss for its steps, take them."""

from collections.abc import Callable, Iterable

import numpy as np

from sp2rl.arrays import Doubles, Floats, Longs
from sp2rl.classifiers.online import OnlineClassifier, StepSize
from sp2rl.classifiers.surrogates import SurrogateLoss, Workspace, new_workspace
from sp2rl.compiling import jitable
from sp2rl.compiling.simd import LANES, prefetch
from sp2rl.features.rows import Vector
from sp2rl.scorers.base import CompiledScorer
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.linear.iterate import Iterate, new_iterate
from sp2rl.scorers.linear.sgd import Rule, SGDModel, run_pass
from sp2rl.scorers.linear.weights import Weights, padded_width
from sp2rl.search.contract import Layout

_BURN_IN = 2
"""Rounds left out of the average: they train on the states of a policy that is still poor."""
_FRESH_PASSES, _MOST_PASSES, _ENOUGH_STATES = 3, 10, 50_000
_SLICE_WEIGHTS = 1 << 26
"""A kernel call reads about this many weights, so that Ctrl-C gets through."""


def count_passes(classifier: OnlineClassifier, n_states: int, warm: bool) -> int:
    wanted = max(round(_ENOUGH_STATES / max(n_states, 1)), 1 if warm else _FRESH_PASSES)
    return classifier.passes or min(wanted, _MOST_PASSES)


class Descent:
    """An online classifier in training. Each round goes on from the last one's weights.

    `last_surrogate` is the latest loss that it was given, and `n_changes` counts the states that
    changed the weights in its latest pass.
    """

    def __init__(
        self, classifier: OnlineClassifier, layout: Layout, rng: np.random.Generator
    ) -> None:
        self._classifier, self._layout, self._rng = classifier, layout, rng
        self.step_size, self.iterate = classifier.step_size(), new_iterate(layout)
        self.last_surrogate: SurrogateLoss | None = None
        self.n_changes = self._rounds = self._n_seen = 0
        self._scorer, self._work = self.iterate.weights.compiled(layout), new_workspace(layout)
        self._columns = np.empty(padded_width(layout), np.float32)

    def train(
        self,
        chunks: Iterable[Decisions],
        loss_of: Callable[[Decisions], SurrogateLoss],
        n_states: int,
        warm: bool,
    ) -> Weights:
        """One round over about `n_states` states; `warm` says that it is one of several."""
        if self._rounds <= _BURN_IN:
            self.iterate.restart_average()
        self._rounds += 1
        passes = count_passes(self._classifier, n_states, warm)
        work: Iterable[tuple[Decisions, SurrogateLoss]] = (
            (chunk, loss_of(chunk)) for chunk in chunks
        )
        if passes > 1:
            work = list(work)
        for passes_left in reversed(range(passes)):
            self._n_seen = 0
            self.n_changes = sum(self._sweep(chunk, loss) for chunk, loss in work)
            if not self.n_changes:
                # The other passes would change nothing either, but they count in the average.
                self.iterate.tick(passes_left * self._n_seen)
                break
        return self.iterate.snapshot(self._layout)

    def _sweep(self, decisions: Decisions, loss: SurrogateLoss) -> int:
        """One shuffled pass. Returns the number of states that changed the weights."""
        self.last_surrogate, size = loss, decisions.size()
        self._n_seen += size
        model = DecisionModel(
            iterate=self.iterate,
            current=np.zeros(1, np.int64),
            decisions=decisions,
            scorer=self._scorer,
            work=self._work,
            columns=self._columns,
        )
        stride = _SLICE_WEIGHTS // decisions.weights_per_state() + 1
        slices = (slice(first, first + stride) for first in range(0, size, stride))
        rule, order = SurrogateRule(loss, self.step_size), self._rng.permutation(size)
        return int(run_pass(model, rule, order, np.ones(size), 0.0, slices))


class DecisionModel(SGDModel):
    """A linear model whose examples are states. `columns` is a buffer with a place per action."""

    decisions: Decisions
    scorer: CompiledScorer
    work: Workspace
    columns: Floats

    def prefetch(self, order: Longs, index: int) -> None:
        """Shuffled states miss the cache three times: for their offsets, their ids and their weights."""
        decisions, last = self.decisions, len(order) - 1
        state = order[min(index + 4, last)]
        prefetch(decisions.rows.starts, decisions.row_indices[state])
        prefetch(decisions.own.ids, decisions.own.starts[state])
        prefetch(decisions.own.values, decisions.own.starts[state])
        prefetch(decisions.actions, decisions.starts[state])
        prefetch(decisions.costs, decisions.starts[state])
        prefetch(decisions.costs, decisions.starts[state + 1] - 1)
        row = decisions.rows.at(decisions.row_indices[order[min(index + 2, last)]])
        for place in range(0, len(row.ids) + 15, 16):
            prefetch(row.ids, place)
        for features in decisions.state_vectors(order[min(index + 1, last)]):
            self.scorer.prefetch(features)

    def take_steps(self, state: int, step_size: StepSize) -> bool:
        """Move the weights along `work.steps`, and clear them. Returns whether there were any.

        The actions that have a step are gathered in `work.order`, and their steps in `work.values`.
        """
        decisions, work, count = self.decisions, self.work, 0
        first = decisions.starts[state]
        for slot in range(decisions.starts[state + 1] - first):
            if work.steps[slot] != 0:
                action = decisions.actions[first + slot]
                if decisions.layout.n_shared:
                    features = decisions.slot_features(state, slot, action)
                    _step_shared(self.iterate, features, work.steps[slot], step_size)
                work.order[count], work.values[count] = action, work.steps[slot]
                work.steps[slot] = 0
                count += 1
        if count:
            for features in decisions.state_vectors(state):
                _step_actions(
                    self.iterate,
                    features,
                    work.order[:count],
                    work.values[:count],
                    self.columns,
                    step_size,
                )
        return count > 0


@jitable
def _step_actions(
    iterate: Iterate,
    features: Vector,
    actions: Longs,
    steps: Doubles,
    columns: Floats,
    step_size: StepSize,
) -> None:
    """Give each of `actions` its step along some state features. `columns` is a buffer."""
    count, width = len(actions), len(columns)
    if step_size.adds() and count * LANES >= width > 0:  # Whole rows are then quicker.
        columns[:] = 0
        for index in range(count):
            columns[actions[index]] = steps[index]
        iterate.step_rows(features, columns, 1.0)
        return
    for entry in range(len(features.ids)):
        for index in range(count):
            # numba would test a signed index for counting from the end.
            place = np.uint64(features.ids[entry] * width + actions[index])
            step = steps[index] * features.value(entry)
            iterate.add(place, step_size.change(iterate.values[place], step))


@jitable
def _step_shared(iterate: Iterate, features: Vector, step: float, step_size: StepSize) -> None:
    first = iterate.weights.per_action.size
    for entry in range(len(features.ids)):
        place = np.uint64(first + features.ids[entry])
        iterate.add(place, step_size.change(iterate.values[place], step * features.value(entry)))


class SurrogateRule(Rule):
    """Descends a surrogate loss. `step_size` has its own rate, and the weights do not decay.

    Its objective is 1 for a state that changed the weights, and else 0.
    """

    loss: SurrogateLoss
    step_size: StepSize

    def update(self, model: DecisionModel, rate: float, decay: float) -> float:
        decisions, state = model.decisions, model.current[0]
        actions = decisions.actions[decisions.starts[state] : decisions.starts[state + 1]]
        model.scorer.score(decisions, state, actions, model.work.scores)
        self.loss.add_steps(self.step_size, decisions, state, model.work)
        return 1.0 if model.take_steps(state, self.step_size) else 0.0
