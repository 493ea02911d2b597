"""Rows for a table that sets default learners, over several seeds, beside peers."""

import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import sp2rl_command, timed

from sp2rl.catalog import LEARNERS

METHOD = (
    "Means over the seeds, with the standard deviation of the first figure. `fit s` is the median "
    "from arrays in memory, once compiled. `command s` and `peak MB` are those of `sp2rl train`."
)


def spread(values: Sequence[float], digits: int = 3) -> str:
    mean = f"{statistics.mean(values):.{digits}f}"
    return mean if len(values) == 1 else f"{mean} ± {statistics.stdev(values):.{digits}f}"


def row(
    name: str,
    make: Callable,
    data: tuple,
    task,
    figures: Sequence[str],
    seeds: int,
    digits: int = 3,
) -> dict:
    """`make(seed)` gives a model with `fit` and `predict`; `data` is (train, test)."""
    (train, (X, Y)), seconds, scores = data, [], []
    for seed in range(seeds):
        model = make(seed)
        seconds.append(timed(lambda model=model: model.fit(*train)).seconds)
        scores.append(task.metrics(Y, list(model.predict(X))))
    first, *others = ([score[figure] for score in scores] for figure in figures)
    cells = dict(zip(figures, [spread(first, digits), *map(statistics.mean, others)], strict=True))
    return {"model": name, **cells, "seeds": seeds, "fit s": statistics.median_low(seconds)}


def learner_row(name: str, data: tuple, task, figures: Sequence[str], seeds: int) -> dict:
    kind = LEARNERS[name].load()
    return row(
        f"sp2rl {name}", lambda seed: kind(task, random_state=seed), data, task, figures, seeds
    )


def command_cost(*arguments: object) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        done = sp2rl_command("train", *arguments, "--model", Path(folder, "model.sp2rl"))
    return {"command s": done.seconds, "peak MB": done.peak_mb}
