"""Train without a search space: give φ(x, y), a loss and a decoder in plain Python.

The task is to find the interval of ones in a noisy row of bits. Usage:

    python structed_task.py [FOLDER]

FOLDER has `train.txt` and `test.txt`, with lines such as `3-5 0:0 1:0 2:0 3:1 4:1 5:0`. Without it,
the rows are generated.
"""

import sys
from pathlib import Path

import numpy as np

import sp2rl
from sp2rl.decoders import JointTask


class Interval(JointTask):
    """An output is (start, end), without the end."""

    def features(self, x, y):
        start, end = y
        signs = np.pad(2 * x - 1, 1, constant_values=-1)
        inside = signs[start + 1 : end + 1]
        return [inside.sum(), inside[0] - signs[start], inside[-1] - signs[end + 1], end - start]

    def loss(self, gold, y):
        return abs(gold[0] - y[0]) + abs(gold[1] - y[1])

    def decode(self, x, weights, gold, loss_weight):
        """The score is a term of the start plus a term of the end, so one sweep finds the best."""
        signs, places = np.pad(2 * x - 1, 1, constant_values=-1), np.arange(len(x) + 1)
        before = weights[0] * np.cumsum(signs[:-1]) + weights[3] * places
        starts = weights[1] * np.diff(signs) - before
        ends = before - weights[2] * np.diff(signs)
        if loss_weight:
            starts += loss_weight * abs(places - gold[0])
            ends += loss_weight * abs(places - gold[1])
        end = 1 + int(np.argmax(ends[1:] + np.maximum.accumulate(starts)[:-1]))
        return int(np.argmax(starts[:end])), end

    def candidates(self, x):
        """Only the CRF and n-best lists need these. They would also do in place of `decode`."""
        return [(start, end) for end in range(len(x) + 1) for start in range(end)]


def read(path):
    rows = [line.split() for line in path.read_text("utf-8").splitlines() if line.strip()]
    X = [np.array([float(item.partition(":")[2]) for item in row[1:]]) for row in rows]
    return X, [tuple(map(int, row[0].split("-"))) for row in rows]


def generate(size, seed):
    rng, X, Y = np.random.default_rng(seed), [], []
    for start, length, rest in rng.integers(2, 7, (size, 3)).tolist():
        bits = np.repeat([0, 1, 0], [start, length, rest])
        X.append((bits ^ (rng.random(len(bits)) < 0.06)).astype(float))
        Y.append((start, start + length))
    return X, Y


def load():
    """The training and the test examples."""
    if len(sys.argv) > 1:
        return [read(Path(sys.argv[1], f"{split}.txt")) for split in ("train", "test")]
    return generate(20, seed=0), generate(50, seed=1)


if __name__ == "__main__":
    train, test = load()
    names = "StructuredPerceptron StructuredPA SSVM CRF DirectLoss RampLoss ProbitLoss OrbitLoss"
    for name in names.split():
        model = getattr(sp2rl, name)(Interval(), max_iter=3).fit(*train)
        print(f"{name:<22} mean boundary error {abs(model.score(*test)):.2f}")
