"""Every task × learner family × interface, on a small, the usual and a 10× input. Needs no data."""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import Page, run, sp2rl_command, timed
from task_files import write_examples

from sp2rl.catalog import LEARNERS, TASKS

FAMILIES = {"cpi": {}, "dagger": {}, "reinforce": {"max_iter": 2}, "ssvm": {"max_iter": 5}}
SCALES = (0.1, 1, 10)
ENV_STEPS, COPIES = 5000, 256


def examples_of(task, scale):
    parts = map(list, task.sample_data("train"))
    return tuple((part * 10)[: round(len(part) * float(scale))] for part in parts)


def time_learner(task, name, data):
    learner = LEARNERS[name].load()(task, **FAMILIES[name])
    # Examples held out of ten copies would also be trained on, and CPI would never stop early.
    dev = task.sample_data("dev") if name == "cpi" else None
    learner.fit(data[0][:8], data[1][:8]).predict(data[0][:2])  # Loads the compiled code.
    return {
        "fit, s": timed(lambda: learner.fit(*data, dev)).seconds,
        "predict, s": timed(lambda: learner.predict(data[0])).seconds,
    }


def time_environments(task, data):
    import gymnasium
    import numpy as np

    env_id = f"sp2rl/{type(task).__name__}-v0"
    single, vector = (
        gymnasium.make(env_id, data=data),
        gymnasium.make_vec(env_id, COPIES, data=data),
    )

    def step_single():
        for _ in range(ENV_STEPS):
            if single.step(0)[2]:
                single.reset()

    def step_vector():
        for _ in range(ENV_STEPS // 100):
            vector.step(np.zeros(COPIES, np.int64))

    rates = {}
    for name, env, job, steps in (
        ("env steps/s", single, step_single, ENV_STEPS),
        ("vector steps/s", vector, step_vector, ENV_STEPS // 100 * COPIES),
    ):
        env.reset(seed=0)
        job()
        rates[name] = steps / timed(job).seconds
    return rates


def measure(name, scale, family, out):
    task = TASKS[name].load()()
    data = examples_of(task, scale)
    found = time_environments(task, data) if family == "env" else time_learner(task, family, data)
    Path(out).write_text(json.dumps(found))


def in_own_process(name, scale, family, scratch):
    process = run(sys.executable, __file__, "--one", name, scale, family, scratch / "row.json")
    return json.loads((scratch / "row.json").read_text()) | {"peak MB": process.peak_mb}


def time_commands(name, family, path, dev):
    model = path.with_name("model.sp2rl")
    options = [f"--set={key}={value}" for key, value in FAMILIES[family].items()]
    options += ["--learner", family, *(["--dev", dev] if family == "cpi" else [])]
    commands = {
        "train": sp2rl_command("train", name, path, "--model", model, *options),
        "predict": sp2rl_command("predict", model, path),
    }
    row = {f"`{step}`, s": command.seconds for step, command in commands.items()}
    return row | {f"`{step}` MB": command.peak_mb for step, command in commands.items()}


def rows_of(name, scale, scratch):
    """The row of each family, and that of the environments."""
    task = TASKS[name].load()()
    X, Y = examples_of(task, scale)
    path, head = write_examples(name, X, Y, scratch), {"task": name, "examples": len(X)}
    dev = write_examples(name, *task.sample_data("dev"), scratch / "dev")
    rows = {
        family: in_own_process(name, scale, family, scratch)
        | time_commands(name, family, path, dev)
        for family in FAMILIES
    }
    rows["env"] = in_own_process(name, scale, "env", scratch)
    return {family: head | row for family, row in rows.items()}


def main(scratch):
    page, tables = Page("Every task through every interface", ["gymnasium"]), defaultdict(list)
    for name in TASKS:
        rows_of(name, SCALES[0], scratch)  # Compiles, if need be.
        for scale in SCALES:
            for family, row in rows_of(name, scale, scratch).items():
                tables[family].append(row)
    method = (
        "A tenth of each task's built-in training data, all of it, and ten copies of it. Each runs "
        "once in a process of its own, with default settings on one thread; CPI gets the built-in "
        "development data. The first three figures are Python's. `train` and `predict` are whole "
        "commands on a file of the same examples, start-up included."
    )
    for family, settings in FAMILIES.items():
        other = f"As for CPI, with {settings['max_iter']} passes." if settings else "As for CPI."
        page.table(
            LEARNERS[family].load().__name__, method if family == "cpi" else other, tables[family]
        )
    page.table(
        "Environments",
        f"On the same examples, always taking action 0. The vector environment has {COPIES} copies.",
        tables["env"],
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        measure(*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
