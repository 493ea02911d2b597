"""What the benchmarks share: the data folder, fair timing, and the page of results.

Run a benchmark as `python benchmarks/NAME.py DATA_FOLDER`. It rewrites `results/NAME.md`.
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

RESULTS = Path(__file__).parent / "results"


def data_folder() -> Path:
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see benchmarks/README.md")
    return parser.parse_args().data.resolve()


class Timed(NamedTuple):
    seconds: float
    result: Any


def timed(job: Callable[[], Any]) -> Timed:
    start = time.perf_counter()
    result = job()
    return Timed(time.perf_counter() - start, result)


def alternate(jobs: dict[str, Callable[[], Any]], rounds: int = 3) -> dict[str, Timed]:
    """Run the jobs in turn, `rounds` times over: each one's median time and last result."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    results = {}
    for _ in range(rounds):
        for name, job in jobs.items():
            elapsed, results[name] = timed(job)
            seconds[name].append(elapsed)
    return {name: Timed(statistics.median(seconds[name]), results[name]) for name in jobs}


class Process(NamedTuple):
    seconds: float
    peak_mb: float


# A forked child inherits its parent's peak memory, so a small process launches the command.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(done.returncode)
"""


def run(*command: object, **environment: str) -> Process:
    """Time a whole command, and measure its peak memory."""
    arguments = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(arguments, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr[-2000:]}")
    seconds, peak = map(float, done.stdout.split())
    return Process(seconds, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10))


def sp2rl_command(*arguments: object, **environment: str) -> Process:
    return run(sys.executable, "-m", "sp2rl", *arguments, **environment)


class Page:
    """The results of the running script. The file is rewritten after each table."""

    def __init__(self, title: str, peers: Sequence[str] = ()) -> None:
        name = Path(sys.argv[0]).stem
        packages = ", ".join(f"{p} {version(p)}" for p in ("numba", "numpy", *peers))
        self._path = RESULTS / f"{name}.md"
        self._text = (
            f"# {title}\n\nWritten by `python benchmarks/{name}.py DATA` on {_processor()}, "
            f"{os.cpu_count()} cores, with Python {platform.python_version()}, {packages}.\n"
        )

    def table(self, heading: str, method: str, rows: Sequence[dict[str, object]]) -> None:
        """`method` says how the figures were measured. Floats get three significant digits."""
        columns = list(dict.fromkeys(column for row in rows for column in row))
        cells = [columns, ["---"] * len(columns)]
        cells += [[_cell(row.get(column, "")) for column in columns] for row in rows]
        lines = "".join(f"| {' | '.join(line)} |\n" for line in cells)
        section = f"\n## {heading}\n\n{method}\n\n{lines}"
        print(section, flush=True)
        self._text += section
        RESULTS.mkdir(exist_ok=True)
        self._path.write_text(self._text, "utf-8")


def recorded_rows(heading: str) -> list[dict[str, str]]:
    """The rows that the running script's page now has under a heading, for a run that renews only some."""
    path = RESULTS / f"{Path(sys.argv[0]).stem}.md"
    text = path.read_text("utf-8") if path.exists() else ""
    section = text.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    lines = [line[2:-2].split(" | ") for line in section.splitlines() if line.startswith("| ")]
    return [dict(zip(lines[0], cells, strict=True)) for cells in lines[2:]]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{float(f'{value:.3g}'):,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()
