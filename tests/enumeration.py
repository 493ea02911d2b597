"""Tiny search spaces, and all their paths by brute force: the reference for decoders and trainers."""

from typing import ClassVar, NamedTuple

import numpy as np

from sp2rl.scorers.linear.weights import zero_weights
from sp2rl.search.batch import Batch
from sp2rl.search.contract import Judge, Space
from sp2rl.search.inputs import Inputs
from sp2rl.search.task import ArrayTask
from sp2rl.tasks import Chunking


class Path(NamedTuple):
    actions: tuple
    score: float
    loss: float
    features: np.ndarray


def flat(weights):
    return np.concatenate([weights.per_action.ravel(), weights.shared]).astype(float)


def random_weights(layout, seed=0, spread=0.3):
    weights, rng = zero_weights(layout), np.random.default_rng(seed)
    used = weights.per_action[:, : layout.n_actions]
    used[:] = rng.normal(0, spread, used.shape)
    weights.shared[:] = rng.normal(0, spread, layout.n_shared)
    return weights


def enumerate_paths(batch, weights, example):
    """Calls the task's methods as plain Python; features are laid out as by `flat`."""
    problem, vector = batch.problem(), flat(weights)
    width, found = weights.per_action.shape[1], []

    def visit(state, tally, actions, features):
        if problem.space.done(state):
            loss = problem.judge.loss(problem.space, state, tally)
            found.append(Path(actions, float(vector @ features), float(loss), features))
            return
        for action in problem.scratch.actions.items[: problem.list_actions(state)].tolist():
            more = features.copy()
            for part in (problem.row_features(state), problem.own_features(state)):
                np.add.at(more, part.ids * width + action, part.values if len(part.values) else 1)
            part = problem.action_features(state, action)
            np.add.at(more, weights.per_action.size + part.ids, part.values)
            next_state, next_tally = state.copy(), tally.copy()
            problem.step(next_state, next_tally, action)
            visit(next_state, next_tally, (*actions, action), more)

    state, tally = batch.new_states(1)[0], batch.new_tallies(1)[0]
    with np.errstate(over="ignore"):
        problem.start(example, state, tally)
        visit(state, tally, (), np.zeros(len(vector)))
    return found


def sequences(lengths, seed=0):
    """Vector tokens with span tags."""
    rng = np.random.default_rng(seed)
    tags = ["B-X", "I-X", "O", "B-Y", "I-Y", "B-Y", "O"]
    X = [rng.normal(size=(length, 3)) for length in lengths]
    return X, [[tags[(i + k) % 7] for k in range(n)] for i, n in enumerate(lengths)]


class Hops(Space):
    """Hop 1 to 3 stones at a time to the last. Paths differ in length, and features are of both kinds."""

    interpreted: ClassVar[bool] = True
    stones: list

    def start(self, example, state):
        state[0] = example

    def done(self, state):
        return state[1] == len(self.stones[state[0]]) - 1

    def actions(self, state, out):
        for hop in range(min(3, len(self.stones[state[0]]) - 1 - state[1])):
            out.add(hop)

    def step(self, state, action):
        state[1] += int(action) + 1

    def features(self, state, out):
        out.add(state[1] % 2, self.stones[state[0]][state[1]])

    def action_features(self, state, action, out):
        out.add(0, self.stones[state[0]][state[1] + action + 1])
        out.add(1 + action, 1.0)

    def key(self, state):
        return state[1]


class WetFeet(Judge):
    """Counts landings on the stones below 0. Several paths may be best."""

    oracle: ClassVar[str] = "exact"

    def tally_size(self):
        return 1

    def step_loss(self, space, state, action):
        return float(space.stones[state[0]][state[1] + action + 1] < 0)

    def track(self, space, state, action, tally):
        tally[0] += self.step_loss(space, state, action)

    def loss(self, space, state, tally):
        return tally[0]

    def costs(self, space, state, tally, actions, out):
        least = [0.0]
        for stone in space.stones[state[0]][::-1]:
            least.append((stone < 0) + min(least[1:][-3:], default=0.0))
        out[:] = [least[-2 - state[1] - action] for action in actions]


class Hopping(ArrayTask):
    def encode(self, X):
        steps = [len(x) - 1 for x in X]
        return Inputs(
            space=Hops(X),
            max_steps=steps,
            state_size=2,
            n_actions=3,
            n_features=2,
            n_shared=4,
            max_features=2,
            max_width=max(steps),
        )

    def judge(self, X, Y, inputs):
        return WetFeet()

    def output(self, x, actions):
        return actions.tolist()


def rivers(lengths, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=length).tolist() for length in lengths], [None] * len(lengths)


def _chunks(**settings):
    return lambda: Batch.for_training(Chunking(**settings), *sequences([4, 1, 0, 3, 4]))


def _words():
    X = [[(word,) for word in text.split()] for text in ("a b a c", "c", "b b a")]
    return Batch.for_training(Chunking(), X, sequences([4, 1, 3])[1])


SPACES = {
    "first order, Hamming": _chunks(history=1, tags_alone=True, loss="hamming"),
    "second order, F": _chunks(history=2, tags_alone=True),
    "no history, F": _chunks(history=0),
    "words and spans, F": _words,
    "Python, uneven lengths": lambda: Batch.for_training(Hopping(), *rivers([7, 2, 1, 8, 6])),
}
