"""Users' tasks that stored models in `released` name. The files depend on this code: keep it as it is."""

import sp2rl
from sp2rl.tasks import Tagging


class Thresholds(sp2rl.Task):
    """Say of each number whether it is high. Its features have names, and values."""

    def actions(self, x, state):
        return ["low", "high"]

    def done(self, x, state):
        return len(state) == len(x)

    def features(self, x, state):
        return {"value": x[len(state)], "last": state[-1] if state else "none", "bias": 1}

    def loss(self, y, output):
        return sum(a != b for a, b in zip(y, output, strict=True))


class Largest(sp2rl.Task):
    """Pick the largest number. Its features are a vector for each candidate."""

    def actions(self, x, state):
        return x

    def done(self, x, state):
        return len(state) == 1

    def action_features(self, x, state, action):
        return [action, action % 2]

    def loss(self, y, output):
        return float(y != output)


class Shouting(Tagging):
    """A subclass holds the state of its built-in bases."""

    def outputs(self, X, paths):
        return [[tag.upper() for tag in tags] for tags in super().outputs(X, paths)]


class Sign(sp2rl.JointTask):
    """Say whether a weighted sum is above 0. The first number is large."""

    def features(self, x, y):
        return [y * value for value in x]

    def loss(self, gold, y):
        return float(gold != y)

    def candidates(self, x):
        return [-1, 1]
