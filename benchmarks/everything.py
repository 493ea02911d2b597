"""Every task × learner family × interface, on a small, the usual and a 10× input. Needs no data."""

import json
import sys
import tempfile
from pathlib import Path

from harness import Page, run, sp2rl_command, timed

from sp2rl.catalog import LEARNERS, TASKS

FAMILIES = ("cpi", "ssvm")
SCALES = (0.1, 1, 10)
ENV_STEPS, COPIES = 5000, 256


def scaled(examples, scale):
    return [(part * 10)[: max(round(len(part) * scale), 2)] for part in map(list, examples)]


def time_learner(task, name, data):
    learner = LEARNERS[name].load()(task)
    learner.fit(data[0][:8], data[1][:8]).predict(data[0][:2])  # Loads the compiled code.
    return {
        f"{name} fit, s": timed(lambda: learner.fit(*data)).seconds,
        f"{name} predict, s": timed(lambda: learner.predict(data[0])).seconds,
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


def measure(name, scale, out):
    task = TASKS[name].load()()
    data = tuple(scaled(task.sample_data("train"), float(scale)))
    row = {"task": name, "examples": len(data[0])}
    for family in FAMILIES:
        row |= time_learner(task, family, data)
    Path(out).write_text(json.dumps(row | time_environments(task, data)))


def time_commands(name, family, model):
    train = ("train", name, "builtin:train", "--model", model, "--learner", family)
    commands = {
        "train": sp2rl_command(*train),
        "evaluate": sp2rl_command("evaluate", model, "builtin:test"),
    }
    return {f"{family} {step}, s": command.seconds for step, command in commands.items()}


def main(scratch):
    page, rows, command_rows = Page("Every task through every interface", ["gymnasium"]), [], []
    for name in TASKS:
        for scale in SCALES:
            process = run(sys.executable, __file__, "--one", name, scale, scratch / "row.json")
            rows.append(
                json.loads((scratch / "row.json").read_text()) | {"peak MB": process.peak_mb}
            )
        command_rows.append({"task": name})
        for family in FAMILIES:
            command_rows[-1] |= time_commands(name, family, scratch / "model.sp2rl")
    page.table(
        "Python and environments",
        "A tenth of each task's built-in training data, all of it, and ten copies of it, each in"
        " a process of its own, once, with default settings on one thread. Learners stop by "
        f"their own rules, so passes differ between sizes. The vector environment has {COPIES} "
        "copies. Run it twice from a cold compile cache: compiling raises the peak.",
        rows,
    )
    page.table(
        "Command line",
        "Whole commands on the built-in data, start-up and making the data included.",
        command_rows,
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        measure(*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
