"""The training loop of the online classifiers: score a state once, then step for each action."""

from collections.abc import Callable, Iterable

import numpy as np

from sp2rl.arrays import Doubles, Floats, Longs
from sp2rl.classifiers.online import OnlineClassifier, Rule
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.compiling.simd import LANES, prefetch
from sp2rl.features.rows import Vector
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.linear.averaging import Averaged, new_averaged
from sp2rl.scorers.linear.weights import Weights, padded_width
from sp2rl.search.contract import Layout

_BURN_IN = 2
"""Rounds left out of the average: they train on the states of a policy that is still poor."""
_FRESH_PASSES, _MOST_PASSES, _ENOUGH_STATES = 3, 10, 50_000
_WEIGHTS_PER_STEP = 8
_SLICE_WEIGHTS = 1 << 26
"""A kernel call reads about this many weights, so that Ctrl-C gets through."""


class Workspace(Record):
    """Buffers for one state. `scores`, `steps`, `values` and `order` have a place per action.

    `difference` has one per action feature, and is left all zeros.
    """

    columns: Floats
    scores: Doubles
    steps: Doubles
    values: Doubles
    order: Longs
    difference: Doubles

    def step_on_pair(
        self, rule: Rule, decisions: Decisions, state: int, better: int, worse: int, weight: float
    ) -> None:
        """Learn that one action beats another. Both are counted from the state's first slot."""
        first = decisions.starts[state]
        norm = 2 * decisions.state_norm(state)
        if decisions.layout.n_shared:
            norm += self._squared_distance(decisions, first + better, first + worse)
        if norm > 0:
            step = rule.step(self.scores[better] - self.scores[worse], weight, norm)
            self.steps[better] += step
            self.steps[worse] -= step

    def _squared_distance(self, decisions: Decisions, one: int, other: int) -> float:
        for slot, sign in ((one, 1.0), (other, -1.0)):
            vector = decisions.shared.at(slot)
            for place in range(len(vector.ids)):
                self.difference[vector.ids[place]] += sign * vector.value(place)
        total = 0.0
        for slot in (one, other):
            for feature in decisions.shared.at(slot).ids:
                total += self.difference[feature] ** 2
                self.difference[feature] = 0
        return total


class Objective(Record):
    """What a reduction wants of a state's scores."""

    def add_steps(self, rule: Rule, decisions: Decisions, state: int, work: Workspace) -> None:
        """Given `work.scores`, add to `work.steps` how many times to add each action's features."""
        raise NotImplementedError

    def resting_margin(self, rule: Rule) -> float:
        """The lead under the averaged weights past which a rightly decided state is not needed."""
        return np.inf


def count_passes(classifier: OnlineClassifier, n_states: int, warm: bool) -> int:
    wanted = max(round(_ENOUGH_STATES / max(n_states, 1)), 1 if warm else _FRESH_PASSES)
    return classifier.passes or min(wanted, _MOST_PASSES)


class Descent:
    """An online classifier in training. Each round goes on from the last one's weights."""

    def __init__(
        self, classifier: OnlineClassifier, layout: Layout, rng: np.random.Generator
    ) -> None:
        self._classifier, self._layout, self._rng = classifier, layout, rng
        self._rule = classifier.rule()
        self._model = new_averaged(layout)
        self._rounds = 0
        self._margin, self._n_changes = np.inf, 0
        self._work = Workspace(
            columns=np.empty(padded_width(layout), np.float32),
            scores=np.empty(layout.n_actions),
            steps=np.zeros(layout.n_actions),
            values=np.empty(layout.n_actions),
            order=np.empty(layout.n_actions, np.int64),
            difference=np.zeros(layout.n_shared),
        )

    @property
    def model(self) -> Averaged:
        """The weights as they stand, with their running average."""
        return self._model

    def resting_margin(self) -> float:
        """The objective's, if the weights in use far outnumber the last pass's steps.

        With fewer, each step upsets many other states, and the easy ones are needed to push back.
        """
        now = self._model.now
        in_use = sum(np.count_nonzero(part.view(np.int32)) for part in (now.per_action, now.shared))
        return self._margin if in_use >= _WEIGHTS_PER_STEP * self._n_changes else np.inf

    def train(
        self,
        chunks: Iterable[Decisions],
        objective_of: Callable[[Decisions], Objective],
        n_states: int,
        warm: bool,
    ) -> Weights:
        """One round over about `n_states` states; `warm` says that more rounds will follow."""
        if 0 < self._rounds <= _BURN_IN:
            self._model.forget()
        self._rounds += 1
        passes = count_passes(self._classifier, n_states, warm)
        work: Iterable[tuple[Decisions, Objective]] = (
            (chunk, objective_of(chunk)) for chunk in chunks
        )
        if passes > 1:
            work = list(work)
        for left in reversed(range(passes)):
            start = self._model.clock[0]
            self._n_changes = sum(self._sweep(*part) for part in work)
            if not self._n_changes:
                # The other passes would change nothing either, but they count in the average.
                self._model.clock[0] += left * (self._model.clock[0] - start)
                break
        return self._model.mean(self._layout)

    def _sweep(self, decisions: Decisions, objective: Objective) -> int:
        """One shuffled pass. Returns the number of states that changed the weights."""
        self._margin = objective.resting_margin(self._rule)
        order = self._rng.permutation(decisions.size())
        size = _SLICE_WEIGHTS // decisions.weights_per_state() + 1
        return sum(
            _descend(self._model, self._rule, objective, decisions, part, self._work)
            for part in np.split(order, range(size, len(order), size))
        )


@kernel
def _descend(
    model: Averaged,
    rule: Rule,
    objective: Objective,
    decisions: Decisions,
    order: Longs,
    work: Workspace,
) -> int:
    n_changes = 0
    for index in range(len(order)):
        _prefetch_ahead(model.now, decisions, order, index)
        state = order[index]
        decisions.score(model.now, state, work.columns, work.scores)
        objective.add_steps(rule, decisions, state, work)
        first, n_steps = decisions.starts[state], 0
        for place in range(decisions.starts[state + 1] - first):
            if work.steps[place] != 0:
                if decisions.layout.n_shared:
                    _step_shared(model, rule, decisions.shared.at(first + place), work.steps[place])
                work.order[n_steps] = decisions.actions[first + place]
                work.values[n_steps], work.steps[place] = work.steps[place], 0
                n_steps += 1
        if n_steps:
            for vector in decisions.state_vectors(state):
                _step_actions(model, rule, vector, n_steps, work)
            n_changes += 1
        model.tick()
    return n_changes


@jitable
def _prefetch_ahead(weights: Weights, decisions: Decisions, order: Longs, index: int) -> None:
    """Shuffled states miss the cache thrice over: for their offsets, their ids and their weights."""
    last = len(order) - 1
    state = order[min(index + 4, last)]
    prefetch(decisions.table.starts, decisions.table_rows[state])
    prefetch(decisions.own.ids, decisions.own.starts[state])
    prefetch(decisions.own.values, decisions.own.starts[state])
    prefetch(decisions.actions, decisions.starts[state])
    prefetch(decisions.costs, decisions.starts[state])
    prefetch(decisions.costs, decisions.starts[state + 1] - 1)
    row = decisions.table.at(decisions.table_rows[order[min(index + 2, last)]])
    for place in range(0, len(row.ids) + 15, 16):
        prefetch(row.ids, place)
    for vector in decisions.state_vectors(order[min(index + 1, last)]):
        weights.prefetch(vector)


@jitable
def _step_actions(model: Averaged, rule: Rule, vector: Vector, count: int, work: Workspace) -> None:
    """Step the first `count` actions of `work.order` by their `work.values`."""
    if rule.adds() and count * LANES >= len(work.columns) > 0:  # Whole rows are then quicker.
        work.columns[:] = 0
        for index in range(count):
            work.columns[work.order[index]] = work.values[index]
        for place in range(len(vector.ids)):
            model.change_row(vector.ids[place], work.columns, vector.value(place))
        return
    for place in range(len(vector.ids)):
        feature, value = np.uint32(vector.ids[place]), vector.value(place)
        for index in range(count):
            action = np.uint64(work.order[index])
            step = work.values[index] * value
            model.change(feature, action, rule.change(model.now.per_action[feature, action], step))


@jitable
def _step_shared(model: Averaged, rule: Rule, vector: Vector, step: float) -> None:
    for place in range(len(vector.ids)):
        feature = vector.ids[place]
        change = rule.change(model.now.shared[feature], step * vector.value(place))
        model.change_shared(feature, change)
