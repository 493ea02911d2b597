"""Checks that every task must pass: episodes end, and their losses are numbers that add up."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise

from sp2rl.checking.probe import Point, Probe, differ

Walk = list[Point]

_MOST_WALKS, _MOST_VIEWED, _MOST_ACTIONS_VIEWED = 40, 40, 4


def varied_walks(probe: Probe, budget: int) -> list[Walk]:
    """Paths from the start. Following them finds dead ends, endless episodes and bad losses."""
    walks, limit = list[Walk](), probe.steps + budget
    for choose in _choosers(probe):
        walks.append(probe.walk(probe.root, choose))
        probe.loss(walks[-1][-1])
        if len(walks) >= 5 and (probe.steps > limit or len(walks) >= _MOST_WALKS):
            break
    for walk in walks[:3]:
        _view(probe, walk)
    return walks


def _choosers(probe: Probe) -> Iterator[Callable[[Point], int]]:
    """Ways to pick actions. Some always prefer the same ones, as a random path would leave a loop."""
    guided = probe.batch.oracle != "none"
    yield probe.at_random
    yield lambda point: probe.actions(point)[0]
    yield lambda point: probe.actions(point)[-1]
    if guided:
        yield probe.by_oracle
    while True:
        if guided:
            yield lambda p: probe.at_random(p) if probe.rng.random() < 0.25 else probe.by_oracle(p)
        yield probe.at_random
        yield _stubborn(probe)


def _stubborn(probe: Probe) -> Callable[[Point], int]:
    """A chooser that ranks the actions at random once, and always takes the best legal one."""
    liking: dict[int, float] = defaultdict(probe.rng.random)
    return lambda point: max(probe.actions(point), key=liking.__getitem__)


def _view(probe: Probe, walk: Walk) -> None:
    """Ask for features and the output, so that the task's code runs with its indices checked."""
    inner = walk[1:-2]
    for point in walk[:-1][:1] + walk[-2:-1] + probe.some(inner, _MOST_VIEWED):
        probe.features(point)
        for action in probe.some(probe.actions(point), _MOST_ACTIONS_VIEWED):
            probe.action_features(point, action)
    probe.output(walk[-1])


def check_decomposition(probe: Probe, walks: list[Walk]) -> None:
    """Check that the step losses along each walk add up to its loss."""
    for walk in walks:
        parts = [probe.step_loss(point, after.path[-1]) for point, after in pairwise(walk)]
        loss = probe.loss(walk[-1])
        if parts and differ(sum(parts), loss):
            shown = " + ".join(f"{part:g}" for part in parts[:30]) + " + ..." * (len(parts) > 30)
            raise probe.fault(
                f"false loss decomposition: the steps' losses are {shown} = {sum(parts):g}, "
                f"but the loss is {loss:g}",
                walk[-1],
            )
