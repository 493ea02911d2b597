"""Time this checkout beside the last release, on every task and through every interface."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import Page, data_folder
from release_jobs import CASES

RELEASE = "4357f0c"
ROOT = Path(__file__).parents[1]
SHORTEST, BUDGET, FEWEST_ROUNDS = 0.05, 3.0, 5
"""A timing repeats its job for at least `SHORTEST` seconds, and a version has about `BUDGET` per job."""


def start_worker(checkout, case, data):
    return subprocess.Popen(
        [sys.executable, Path(__file__).with_name("release_jobs.py"), case, data],
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
    )


def seconds(worker, job, count=1):
    print(count, job, file=worker.stdin)
    return float(worker.stdout.readline())


def least_times(checkouts, case, data):
    """Each job of a case, with its least seconds under each checkout. Only one runs at a time."""
    with ExitStack() as stack:
        workers = [stack.enter_context(start_worker(each, case, data)) for each in checkouts]
        for job in CASES[case][2]:
            for worker in workers:  # This compiles.
                seconds(worker, job)
            once = seconds(workers[0], job)
            count = int(SHORTEST / once) + 1
            rounds = max(FEWEST_ROUNDS, int(BUDGET / (once * count)))
            times = [[seconds(worker, job, count) for worker in workers] for _ in range(rounds)]
            yield job, list(map(min, zip(*times, strict=True)))


def main(released):
    data = data_folder()
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "sp2rl"])
    subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
    rows = [
        {
            "case": case,
            "job": job,
            "release, ms": 1e3 * old,
            "now, ms": 1e3 * new,
            "ratio": f"{new / old:.2f}",
        }
        for case in CASES
        for job, (old, new) in least_times([released, ROOT], case, data)
    ]
    Page("Beside the last release").table(
        f"Time against commit {RELEASE}",
        "Default settings and one thread, on the data in `release_jobs.py`. The two versions take turns, "
        f"each in its own process, for at least {FEWEST_ROUNDS} rounds; each figure is the least. "
        "A ratio below 1 means that this version is quicker.",
        rows,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
