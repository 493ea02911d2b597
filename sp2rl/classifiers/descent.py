"""The training loop of the online classifiers: score a state once, then step for each action."""

from collections.abc import Callable, Iterable

import numpy as np

from sp2rl.arrays import Doubles, Floats, Longs
from sp2rl.classifiers.online import OnlineClassifier, Rule
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.compiling.simd import prefetch
from sp2rl.linear.averaging import Averaged, new_averaged
from sp2rl.linear.decisions import Decisions
from sp2rl.linear.weights import Layout, Weights, padded_width

_BURN_IN = 2
"""Rounds left out of the average: they train on the states of a policy that is still poor."""
_FRESH_PASSES, _MOST_PASSES, _ENOUGH_STATES = 3, 10, 50_000
_SLICE = 1 << 16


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
        for _ in range(passes):
            for decisions, objective in work:
                order = self._rng.permutation(decisions.size())
                for first in range(0, len(order), _SLICE):
                    _descend(
                        self._model,
                        self._rule,
                        objective,
                        decisions,
                        order[first : first + _SLICE],
                        self._work,
                    )
        return self._model.mean(self._layout)


@kernel
def _descend(
    model: Averaged,
    rule: Rule,
    objective: Objective,
    decisions: Decisions,
    order: Longs,
    work: Workspace,
) -> None:
    for index in range(len(order)):
        _prefetch_ahead(model.now, decisions, order, index)
        state = order[index]
        decisions.score(model.now, state, work.columns, work.scores)
        objective.add_steps(rule, decisions, state, work)
        for place in range(decisions.starts[state + 1] - decisions.starts[state]):
            if work.steps[place] != 0:
                _apply(
                    model,
                    rule,
                    decisions,
                    state,
                    decisions.starts[state] + place,
                    work.steps[place],
                )
                work.steps[place] = 0
        model.tick()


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
def _apply(
    model: Averaged, rule: Rule, decisions: Decisions, state: int, slot: int, step: float
) -> None:
    action = decisions.actions[slot]
    for vector in decisions.state_vectors(state):
        for place in range(len(vector.ids)):
            feature = vector.ids[place]
            model.change(
                feature,
                action,
                rule.change(model.now.per_action[feature, action], step * vector.value(place)),
            )
    if decisions.layout.n_shared:
        vector = decisions.shared.at(slot)
        for place in range(len(vector.ids)):
            feature = vector.ids[place]
            model.change_shared(
                feature, rule.change(model.now.shared[feature], step * vector.value(place))
            )
