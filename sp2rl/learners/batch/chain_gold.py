"""The gold paths of a chain, and the losses of other paths."""

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.compiling.kernels import inner_loop
from sp2rl.search.batch import SearchBatch
from sp2rl.search.problem import Problem


class Gold(Record):
    """Each row's gold action and its `costs` for all actions, and each example's least loss."""

    actions: Ints
    costs: Floats
    losses: Doubles


class PathJudge(Record):
    """A problem with one state and tally, for following a path to learn what the judge makes of it."""

    problem: Problem
    state: Array
    tally: Doubles


def new_path_judge(batch: SearchBatch) -> PathJudge:
    return PathJudge(batch.problem(), batch.new_states(1)[0], batch.new_tallies(1)[0])


@kernel
def follow_oracle(path_judge: PathJudge, starts: Longs, by_step_loss: bool, gold: Gold) -> bool:
    """Fill `gold`, and return whether each step had one best action.

    An action that only a mistake makes legal has no regret here: it gets the least above 0.
    """
    problem, state, tally = path_judge.problem, path_judge.state, path_judge.tally
    for example in range(len(gold.losses)):
        problem.start(example, state, tally)
        for row in range(starts[example], starts[example + 1]):
            actions = problem.scratch.actions.items[: problem.list_actions(state)]
            regrets = problem.scratch.regrets[: len(actions)]
            problem.regrets(state, tally, actions, regrets)
            n_best, least = 0, np.inf
            for slot in range(len(actions)):
                if regrets[slot] == 0:
                    gold.actions[row] = actions[slot]
                    n_best += 1
                else:
                    least = min(least, regrets[slot])
            if n_best != 1:
                return False
            gold.costs[row] = least if least < np.inf else 0.0
            for slot in range(len(actions)):
                gold.costs[row, actions[slot]] = regrets[slot]
            if by_step_loss:
                for action in range(problem.layout.n_actions):
                    gold.costs[row, action] = problem.judge.step_loss(problem.space, state, action)
            problem.step(state, tally, gold.actions[row])
        gold.losses[example] = problem.judge.loss(problem.space, state, tally)
    return True


@inner_loop
def judged_loss(path_judge: PathJudge, example: int, path: Ints) -> float:
    path_judge.problem.start(example, path_judge.state, path_judge.tally)
    for action in path:
        path_judge.problem.step(path_judge.state, path_judge.tally, action)
    return path_judge.problem.judge.loss(
        path_judge.problem.space, path_judge.state, path_judge.tally
    )
