"""What the contract suite runs, and the page that records its results.

`python tests/contract.py [TASK ...]` trains every learner on these tasks, by default on all, and
rewrites their rows of docs/compatibility.md.
"""

import re
import sys
import traceback
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import own_tasks

from sp2rl import InputError
from sp2rl.catalog import LEARNERS, TASKS
from sp2rl.policies import RandomPolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch

PAGE = Path(__file__).parents[1] / "docs/compatibility.md"
OWN_TASKS = {
    "Task: required parts only": own_tasks.Rewriting,
    "Task: candidate actions": own_tasks.Sorting,
    "Task: every optional part": own_tasks.FullParity,
    "Task: find_reference off": own_tasks.Unguided,
}
TASK_NAMES = [*TASKS, *OWN_TASKS]
# Ordering learns a language model from its examples; an image has hundreds of steps.
N_TRAIN = {"ordering": 400, "segmentation": 24, **dict.fromkeys(OWN_TASKS, 20)}
N_TEST = 30

_INTRODUCTION = f"""# Which learner runs on which task

Each learner is trained with its default settings on a small slice of each task's built-in data.
**yes** means that its loss on {N_TEST} other examples is below a random policy's. **no** means that it
refuses at `fit`, with the reason given below. The `Task` rows are [tasks in plain Python](own-task.md).

`python tests/contract.py` writes this page, and the tests fail when it is out of date.
"""


def new_task(name):
    return (OWN_TASKS.get(name) or TASKS[name].load())()


@cache
def examples(name, split):
    size = N_TRAIN.get(name, 80) if split == "train" else N_TEST
    return tuple(list(part)[:size] for part in new_task(name).sample_data(split))


@cache
def held_out(name):
    task = Batch.for_training(new_task(name), *examples(name, "train")).task
    return Batch.of(task, *examples(name, "dev"))


def random_paths(batch, repeats=1):
    origins = np.tile(np.arange(len(batch)), repeats)
    return roll_out(batch, RandomPolicy(), origins, np.arange(len(origins)))


def train(task, learner):
    """A model that beats the random policy, or the text of the learner's refusal."""
    try:
        model = LEARNERS[learner].load()(new_task(task)).fit(*examples(task, "train"))
    except InputError as refusal:
        if type(refusal) is not InputError:  # A TaskError is a fault, not a refusal.
            raise
        return str(refusal)
    batch = held_out(task)
    loss, chance = -model.score(batch.X, batch.Y), batch.losses(random_paths(batch, 10)).mean()
    assert loss < 0.95 * chance, f"{learner} has loss {loss:.3g} on {task}; at random, {chance:.3g}"
    return model


def write_page(refusals):
    """`refusals[task, learner]` is a reason, or None."""
    lines = [["task", *LEARNERS], ["---"] * (len(LEARNERS) + 1)]
    for task in TASK_NAMES:
        lines.append([task, *("no" if refusals[task, name] else "yes" for name in LEARNERS)])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    reasons = "".join(
        f"- **{learner}** on **{task}**: {reason}\n"
        for (task, learner), reason in refusals.items()
        if reason
    )
    return f"{_INTRODUCTION}\n{table}\n## Refusals\n\n{reasons}"


def read_refusals(text):
    found = re.findall(r"^- \*\*(.+?)\*\* on \*\*(.+?)\*\*: (.*)$", text, re.MULTILINE)
    listed = {(task, learner): reason for learner, task, reason in found}
    return {(t, name): listed.get((t, name)) for t in TASK_NAMES for name in LEARNERS}


def main(tasks):
    """A pairing that fails is printed and leaves the page as it was."""
    refusals, n_faults = read_refusals(PAGE.read_text("utf-8") if PAGE.exists() else ""), 0
    for pair in product(tasks, LEARNERS):
        try:
            result = train(*pair)
        except Exception:
            n_faults += 1
            print(*pair, traceback.format_exc(limit=-2), flush=True)
        else:
            refusals[pair] = result if isinstance(result, str) else None
            print(*pair, refusals[pair] or "learns", sep=": ", flush=True)
    if not n_faults:
        PAGE.write_text(write_page(refusals), "utf-8")
    return n_faults > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or TASK_NAMES))
