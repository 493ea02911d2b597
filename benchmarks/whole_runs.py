"""Train by the command line, and score the model: shared by parsing, transduction and ordering."""

import tempfile
from pathlib import Path

from harness import alternate, sp2rl_command

import sp2rl

SPLITS = ("train", "dev", "test")
RUNS = {"classifier": (1,), "cpi": (1, 8), "ssvm": (8,)}
"""Learners, and the beams that each is decoded with."""
METHOD = (
    "Default settings, seed 0, one thread. Training is the whole `sp2rl train` command, from file to "
    "file, with its code already compiled. Prediction is `model.predict` on the test inputs: the "
    "median of three runs."
)


def train(task, file, learner="cpi"):
    """The model, and what its training cost."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.sp2rl")
        options = ["--learner", learner, "--model", path]
        sp2rl_command("train", task, "builtin:dev", *options)  # So that compiling is not timed.
        cost = sp2rl_command("train", task, file, *options)
        return sp2rl.load(path), {"training, s": cost.seconds, "peak memory, MB": cost.peak_mb}


def predict(model, X, beam):
    """The predictions, and the seconds that they take."""
    model.predict(X[:2], beam=beam)
    seconds, predictions = alternate({"predict": lambda: model.predict(X, beam=beam)})["predict"]
    return predictions, seconds


def learner_rows(task, files, columns, count):
    """A row for each of `RUNS`. `columns` maps headings to metrics, of which the first is also
    measured on the development split; `count` gives the words in the test inputs."""
    for learner, beams in RUNS.items():
        model, cost = train(task, files["train"], learner)
        dev, (X, Y) = model.task_.read(files["dev"]), model.task_.read(files["test"])
        heading, headline = next(iter(columns.items()))
        for beam in beams:
            predictions, seconds = predict(model, X, beam)
            scores = model.task_.metrics(Y, predictions)
            yield {
                "learner": learner,
                "beam": beam,
                **{column: _percent(scores[metric]) for column, metric in columns.items()},
                f"dev {heading}": _percent(model.evaluate(*dev, beam=beam)[headline]),
                "words/s": count(X) / seconds,
                **cost,
            }


def _percent(share):
    return f"{100 * share:.1f}"


def find(folder, name):
    """A file, compressed or not."""
    return next(path for path in (folder / name, folder / f"{name}.gz") if path.exists())
