"""Small tasks as users would write them, with seeded data."""

import random
from itertools import combinations

import numpy as np
from rapidfuzz.distance import Levenshtein

import sp2rl


class Parity(sp2rl.Task):
    """Label each bit with the parity of the bits so far. Only the required parts."""

    def actions(self, x, state):
        return ["even", "odd"]

    def done(self, x, state):
        return len(state) == len(x)

    def features(self, x, state):
        return [f"{x[len(state)]} after {state[-1] if state else 'even'}"]

    def loss(self, y, output):
        return sum(a != b for a, b in zip(y, output, strict=True))

    def sample_data(self, split="train"):
        rng = random.Random(split)
        X = [[rng.randrange(2) for _ in range(rng.randint(2, 6))] for _ in range(40)]
        return X, [[("even", "odd")[sum(x[: i + 1]) % 2] for i in range(len(x))] for x in X]


class FullParity(Parity):
    """With every optional part."""

    def oracle(self, x, state, y):
        return sum(a != b for a, b in zip(y, state, strict=False))

    def key(self, x, state):
        return state[-1:]

    def step_loss(self, x, state, action, y):
        return action != y[len(state)]


class Unguided(Parity):
    find_reference = False


class Sorting(sp2rl.Task):
    """Choose among candidates, under the number of pairs in the wrong order."""

    def actions(self, x, state):
        return set(x) - set(state)

    def done(self, x, state):
        return len(state) == len(x)

    def action_features(self, x, state, action):
        # The value alone would sum to the same in every order, and batch trainers score sums.
        return {"value": action / 100 * (len(x) - len(state))}

    def loss(self, y, output):
        return sum(y.index(a) > y.index(b) for a, b in combinations(output, 2))

    def sample_data(self, split="train"):
        rng = random.Random(split)
        X = [
            rng.sample(range(100), rng.randint(2, 5 if split == "train" else 9)) for _ in range(40)
        ]
        return X, [sorted(x) for x in X]


class Rewriting(sp2rl.Task):
    """Drop each a and double each b, under edit distance. The gold output is no list of actions."""

    def start(self, x):
        return 0, ""

    def actions(self, x, state):
        return ["drop", "copy", "double"]

    def step(self, x, state, action):
        place, text = state
        return place + 1, text + x[place] * ["drop", "copy", "double"].index(action)

    def done(self, x, state):
        return state[0] == len(x)

    def features(self, x, state):
        return {"letter": x[state[0]]}

    def output(self, x, state):
        return state[1]

    def loss(self, y, output):
        return Levenshtein.distance(y, output)

    def sample_data(self, split="train"):
        rng = random.Random(split)
        X = ["".join(rng.choices("abcd", k=rng.randint(3, 10))) for _ in range(40)]
        return X, [x.replace("a", "").replace("b", "bb") for x in X]


class Counting(sp2rl.Task):
    """Write x letters and stop: paths differ in length."""

    def actions(self, x, state):
        return ["a", "b", "stop"]

    def done(self, x, state):
        return state[-1:] == ("stop",) or len(state) == 12

    def features(self, x, state):
        return [("full", len(state) >= x), ("even place", len(state) % 2 == 0)]

    def output(self, x, state):
        return "".join(state).removesuffix("stop")

    def loss(self, y, output):
        return Levenshtein.distance(y, output)

    def sample_data(self, split="train"):
        X = random.Random(split).choices(range(9), k=40)
        return X, [("ab" * 5)[:x] for x in X]


class WalkSpace(sp2rl.Space):
    """Take `lengths[example]` steps of size 0 or 1. A state is the steps left and the sum."""

    lengths: np.ndarray

    def start(self, example, state):
        state[0], state[2] = self.lengths[example], example

    def done(self, state):
        return state[0] == 0

    def actions(self, state, out):
        out.add(0)
        out.add(1)

    def step(self, state, action):
        state[0] -= 1
        state[1] += action

    def features(self, state, out):
        out.add(state[1], 1.0)


class Worth(sp2rl.Judge):
    """The distance of the sum from its target."""

    oracle = "exact"
    targets: np.ndarray

    def loss(self, space, state, tally):
        return abs(state[1] - self.targets[state[2]])

    def costs(self, space, state, tally, actions, out):
        for slot in range(len(actions)):
            short = self.targets[state[2]] - state[1] - actions[slot]
            out[slot] = max(-short, short - (state[0] - 1), 0)


class WalkTask(sp2rl.ArrayTask):
    space: type = WalkSpace
    scorer: type = Worth
    max_width: int | None = None

    def encode(self, X):
        return sp2rl.Inputs(
            space=self.space(np.array(X)),
            max_steps=X,
            state_size=3,
            n_actions=2,
            n_features=10,
            max_features=1,
            max_width=self.max_width,
        )

    def judge(self, X, Y, inputs):
        return self.scorer(np.array(Y))

    def output(self, x, actions):
        return int(actions.sum())

    def sample_data(self, split="train"):
        return [3, 4, 5, 6] * 5, [2] * 20
