"""Every state of a tiny example, by brute force: the reference for the language tasks' oracles."""

from typing import NamedTuple

import numpy as np


class Visit(NamedTuple):
    path: tuple
    state: np.ndarray
    actions: list
    costs: np.ndarray
    least: list
    """For each action, the least loss among all its completions."""


def walk(batch, example, loss_of):
    """Runs the task as plain Python, and checks the judge's loss against `loss_of(gold, output)`."""
    problem, visits, outputs = batch.problem(), [], []

    def visit(state, tally, path):
        if problem.space.done(state):
            assert len(path) <= batch.inputs.max_steps[example]
            outputs.append(batch.task.output(batch.X[example], np.array(path, np.int32)))
            loss = loss_of(batch.Y[example], outputs[-1])
            assert abs(problem.judge.loss(problem.space, state, tally) - loss) < 1e-9
            return loss
        actions = problem.scratch.actions.items[: problem.list_actions(state)].copy()
        costs, least = np.empty(len(actions)), []
        problem.judge.costs(problem.space, state, tally, actions, costs)
        for action in actions.tolist():
            next_state, next_tally = state.copy(), tally.copy()
            problem.step(next_state, next_tally, action)
            least.append(visit(next_state, next_tally, (*path, action)))
        visits.append(Visit(path, state, actions.tolist(), costs, least))
        return min(least)

    state, tally = batch.new_states(1)[0], batch.new_tallies(1)[0]
    with np.errstate(over="ignore"):
        problem.start(example, state, tally)
        visit(state, tally, ())
    return visits, outputs


def assert_exact(batch, loss_of):
    assert batch.oracle == "exact"
    for example in range(len(batch)):
        for visit in walk(batch, example, loss_of)[0]:
            assert np.allclose(visit.costs, visit.least), (batch.Y[example], visit)


def merged_states(batch, example, loss_of):
    """Checks that states with one key have the same actions and features, and counts the merges."""
    problem, seen, merged = batch.problem(), {}, 0
    with np.errstate(over="ignore"):
        for visit in walk(batch, example, loss_of)[0]:
            key = len(visit.path), int(problem.space.key(visit.state))
            merged += key in seen
            if key in seen:
                assert _looks(problem, visit) == _looks(problem, seen[key])
            seen.setdefault(key, visit)
    return merged


def _looks(problem, visit):
    looks = [visit.actions, problem.own_features(visit.state).ids.tolist()]
    for action in visit.actions:
        vector = problem.action_features(visit.state, action)
        looks.append((vector.ids.tolist(), vector.values.tolist()))
    return looks


def zero_one(gold, output):
    return float(list(gold) != list(output))
