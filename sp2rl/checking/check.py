"""Run every check that applies to a task, on its smallest examples first."""

import random
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from sp2rl.checking.chains import check_chain, check_chain_tables
from sp2rl.checking.episodes import check_decomposition, varied_walks
from sp2rl.checking.focus import check_focus, check_items, has_focus, items_finding
from sp2rl.checking.keys import check_merging
from sp2rl.checking.oracles import check_oracle
from sp2rl.checking.probe import Probe, differ
from sp2rl.compiling.kernels import python_reasons
from sp2rl.errors import InputError, TaskError, check_choice, check_integer
from sp2rl.policies import RandomPolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch, SearchBatch
from sp2rl.search.contract import gives
from sp2rl.search.examples import as_list
from sp2rl.search.python.task import Task
from sp2rl.search.task import SearchTask, check_is_search_task

_STEPS_PER_CHECK = 1000


@dataclass(frozen=True, repr=False)
class Report:
    """What `check_task` found in a task without faults.

    Attributes
    ----------
    task : str
        The name of the task's class.
    compiled : bool
        Whether the task runs compiled, and not as Python.
    findings : dict of str to str
        A sentence for each topic that was checked, such as "oracle" or "key".
    """

    task: str
    compiled: bool
    findings: dict[str, str]

    def __repr__(self) -> str:
        lines = (f"  {topic}: {finding}" for topic, finding in self.findings.items())
        return "\n".join([f"{self.task}: no fault found", *lines])


def check_task(
    task: Any,
    X: Any = None,
    Y: Any = None,
    *,
    examples: int = 12,
    seed: int = 0,
    verbose: bool = True,
) -> Report:
    """Search a task for faults, such as endless episodes, a wrong oracle or a false state key.

    Paths are sampled, so passing is no proof.

    Parameters
    ----------
    task : Task or ArrayTask
        The task to check. It is not changed.
    X, Y : list, default=None
        Inputs and their gold outputs. By default the task's `sample_data`.
    examples : int, default=12
        How many of the examples to search. Half are the smallest, and half are drawn at random.
    seed : int, default=0
        The seed for drawing examples and paths.
    verbose : bool, default=True
        Whether to print the report.

    Returns
    -------
    Report
        What was checked, if no fault was found.

    Raises
    ------
    TaskError
        For the first fault, with a small example and the actions that show it.
    """
    check_integer("examples", examples, 1)
    check_is_search_task(task)
    if (X is None) != (Y is None):
        raise InputError("give both X and Y, or neither")
    X, Y = (
        task.sample_data() if X is None else (as_list("X", task.split_inputs(X)), as_list("Y", Y))
    )
    batch, numbers = _smallest_first(task, X, Y)
    _check_declarations(batch)
    rng = random.Random(seed)
    with np.errstate(over="ignore"):  # Hashes wrap around by design.
        probes = [Probe(batch, i, numbers[i], rng) for i in _chosen(batch, examples, rng)]
        findings = _search(batch, probes)
        reason = _why_python(batch, probes)
    findings["runs"] = "compiled" if reason is None else f"as Python, because {reason}"
    report = Report(type(task).__name__, reason is None, findings)
    if verbose:
        print(report)
    return report


def _smallest_first(task: SearchTask, X: list[Any], Y: list[Any]) -> tuple[SearchBatch, list[int]]:
    """Prepare a batch, and return it with each example's place in the caller's data.

    A `Task` is walked as it is prepared. Its inputs are sorted by size, so that any fault which
    that meets comes with a small example.
    """
    numbers = list(range(len(X)))
    if len(X) == len(Y) and isinstance(task, Task):
        numbers.sort(key=lambda number: len(repr(X[number])))
        X, Y = [X[number] for number in numbers], [Y[number] for number in numbers]
    return Batch.for_training(task, X, Y).searchable(), numbers


def _check_declarations(batch: SearchBatch) -> None:
    judge, layout = batch.judge, batch.layout
    check_choice("Judge.oracle", judge.oracle, ("exact", "approximate", "reference", "none"))
    if not batch.inputs.space.interpreted and gives(judge, "costs") and judge.oracle == "none":
        raise TaskError(
            f'unused oracle: {type(judge).__name__} has costs(), so set its oracle = "exact", '
            '"approximate" or "reference"'
        )
    if not (layout.n_features or layout.n_shared or has_focus(batch)):
        raise TaskError("no features: the task's Inputs need n_features, n_shared or a focus")
    if len(batch.inputs.max_steps) != len(batch):
        raise TaskError("wrong max_steps: it needs one number per example")
    if batch.inputs.chain is not None:
        check_chain_tables(batch, batch.inputs.chain)


def _chosen(batch: SearchBatch, count: int, rng: random.Random) -> list[int]:
    """The examples to search: the smallest ones, then a sample of the others."""
    order = np.argsort(batch.inputs.max_steps, kind="stable").tolist()
    small, rest = order[: (count + 1) // 2], order[(count + 1) // 2 :]
    places = sorted(rng.sample(range(len(rest)), min(len(rest), count // 2)))
    return small + [rest[place] for place in places]


def _search(batch: SearchBatch, probes: list[Probe]) -> dict[str, str]:
    """Run the checks that apply on each example, and describe what held."""
    keyed = gives(batch.inputs.space, "key")
    stepwise = gives(batch.judge, "step_loss") and batch.task.output_loss() is None
    chain, n_paths, n_pairs = batch.inputs.chain, 0, 0
    for probe in probes:
        walks = varied_walks(probe, _STEPS_PER_CHECK)
        n_paths += len(walks)
        if batch.oracle == "exact":
            check_oracle(probe, walks, _STEPS_PER_CHECK)
        if stepwise:
            check_decomposition(probe, walks)
        if has_focus(batch):
            check_items(probe)
            check_focus(probe, walks)
        if chain is not None:
            check_chain(probe, chain, walks)
        if keyed or batch.inputs.max_width is not None:
            n_pairs += check_merging(probe, _STEPS_PER_CHECK)
    return {
        "episodes": f"{n_paths} paths of {len(probes)} examples end, with losses from 0 up",
        "oracle": _oracle_finding(batch, probes),
        "key": f"held for {n_pairs} pairs of states" if keyed else "none, so no states are merged",
        "step loss": "sums to the loss" if stepwise else "none",
        "items": items_finding(batch),
        **({} if chain is None else {"chain": "agrees with the space on these paths"}),
    }


def _oracle_finding(batch: SearchBatch, probes: list[Probe]) -> str:
    if batch.oracle == "none":
        return "none, so learners roll out their own policy"
    guided = fmean(probe.loss(probe.walk(probe.root, probe.by_oracle)[-1]) for probe in probes)
    blind = fmean(probe.loss(probe.walk(probe.root, probe.at_random)[-1]) for probe in probes)
    kind = "a reference policy" if batch.oracle == "reference" else batch.oracle
    warning = ", so it gives nothing to learn from" if guided >= blind else ""
    return f"{kind}; its mean loss is {guided:.3g}, against {blind:.3g} at random{warning}"


def _why_python(batch: SearchBatch, probes: list[Probe]) -> str | None:
    """The reason that the task runs as Python, or None after checking it compiled against Python."""
    if batch.inputs.space.interpreted:
        return "it is a Task over Python objects"
    paths = roll_out(batch, RandomPolicy(), np.array([probe.example for probe in probes]))
    for part in (batch.inputs.space, batch.judge):
        if type(part) in python_reasons:
            return f"numba cannot compile it: {python_reasons[type(part)]}"
    for index, (probe, loss) in enumerate(zip(probes, batch.losses(paths), strict=True)):
        point = probe.root
        for action in paths[index].tolist():
            point = probe.child(point, action)
        if not probe.done(point) or differ(probe.loss(point), loss):
            cause = "the compiled task differs from the same code run as Python (an overflow?)"
            raise probe.fault(cause, point)
    return None
