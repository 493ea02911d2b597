"""Check an oracle that claims to be exact."""

from itertools import pairwise

from sp2rl.checking.episodes import Walk
from sp2rl.checking.probe import Point, Probe, differ

_MOST_TRIED = 6
_DEEPEST = 200
"""Enumeration is recursive, so it starts at most this many steps before the end of a path."""


class _OutOfStepsError(Exception):
    pass


def check_oracle(probe: Probe, walks: list[Walk], budget: int) -> None:
    """Check the oracle against enumeration near the ends of the walks, and by Theorem 2 along them."""
    least: dict[tuple[int, ...], float] = {}
    for walk in walks[:5]:
        limit = probe.steps + budget // 5
        try:
            for point in reversed(walk[-_DEEPEST:]):
                _enumerate(probe, point, least, limit)
        except (_OutOfStepsError, RecursionError):
            pass
    # The regrets along any path sum to its loss minus the least loss of the start state.
    floors = [probe.loss(walk[-1]) - _total_regret(probe, walk) for walk in walks]
    for walk, floor in zip(walks, floors, strict=True):
        if differ(floor, floors[0]):
            for suspect in (walk, walks[0]):
                _try_actions(probe, suspect, 20 * budget)
            raise probe.fault(
                "wrong oracle: the loss minus the summed regrets must be the same on all paths, "
                f"but is {floors[0]:g} and {floor:g} on these two",
                walks[0][-1],
                walk[-1],
            )


def _enumerate(
    probe: Probe, point: Point, least: dict[tuple[int, ...], float], limit: int
) -> float:
    """The least loss reachable from `point`, comparing with the oracle in every state below it."""
    if point.path not in least:
        if probe.steps > limit:
            raise _OutOfStepsError
        if probe.done(point):
            least[point.path] = probe.loss(point)
        else:
            reached = {
                action: _enumerate(probe, probe.child(point, action), least, limit)
                for action in probe.actions(point)
            }
            _compare(probe, point, reached, "the best of all completions")
            least[point.path] = min(reached.values())
    return least[point.path]


def _try_actions(probe: Probe, walk: Walk, budget: int) -> None:
    """Go back along a walk, and raise at the first state where roll-outs contradict the oracle."""
    limit = probe.steps + budget
    for point, after in reversed(list(pairwise(walk))):
        if probe.steps > limit:
            return
        actions = {after.path[-1], probe.by_oracle(point)}
        actions.update(probe.some(probe.actions(point), _MOST_TRIED))
        reached = {
            action: probe.loss(probe.walk(probe.child(point, action), probe.by_oracle)[-1])
            for action in sorted(actions)
        }
        _compare(probe, point, reached, "following the oracle")


def _compare(probe: Probe, point: Point, reached: dict[int, float], method: str) -> None:
    """Raise unless the losses `reached` after some actions differ as the oracle's regrets do."""
    regrets = probe.regrets(point)
    best = min(reached, key=regrets.__getitem__)
    for action, loss in reached.items():
        if differ(reached[best] + regrets[action], loss):
            raise probe.fault(
                f"wrong oracle: it says that {probe.name(point, action)} costs {regrets[action]:g} "
                f"more than {probe.name(point, best)}, but {method} reaches a loss of {loss:g} "
                f"after the one and {reached[best]:g} after the other",
                point,
            )


def _total_regret(probe: Probe, walk: Walk) -> float:
    return sum(probe.regrets(point)[after.path[-1]] for point, after in pairwise(walk))
