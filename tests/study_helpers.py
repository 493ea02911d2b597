"""A small study, and classes that misbehave on request. Workers import them from here."""

import os
import signal
from pathlib import Path

from sp2rl import CPI
from sp2rl.tasks import Chunking


def small_study(**changes):
    rows = {"train": [0, 40], "dev": [0, 20], "test": [0, 30]}
    return {
        "seeds": 2,
        "problems": {"chunking": {"metric": "f1", "rows": rows}},
        "recipes": {"classifier": {}, "cpi": {"settings": {"max_iter": 2}}},
    } | changes


def kill_this_process():
    os.kill(os.getpid(), signal.SIGKILL)


class Mortal(CPI):
    """Kills its process on seed 1: always, or only if it is the first to create `marker`."""

    marker: str | None = None

    def fit(self, X, Y, dev=None):
        if self.random_state == 1 and not (self.marker and Path(self.marker).exists()):
            if self.marker:
                Path(self.marker).touch()
            kill_this_process()
        return super().fit(X, Y, dev)


class Tracer(list):
    """A sentence that logs each process which unpickles it."""

    log = None

    def __reduce__(self):
        return _arrive, (list(self), self.log)


def _arrive(tokens, log):
    with open(log, "a") as stream:
        print(os.getpid(), file=stream)
    return tokens


class Traced(Chunking):
    log: str = ""

    def sample_data(self, split="train"):
        X, Y = super().sample_data(split)
        if split == "train":
            X[0] = Tracer(X[0])
            X[0].log = self.log
        return X, Y
