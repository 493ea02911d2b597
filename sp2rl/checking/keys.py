"""Check what decoders rely on when they merge states: the key, and the bound on the width."""

from collections.abc import Hashable

from sp2rl.checking.focus import has_focus
from sp2rl.checking.probe import Point, Probe, differ
from sp2rl.search.contract import gives

_KEPT_PER_STEP, _MOST_ACTIONS, _PAIRS_PER_STEP = 12, 8, 4
_LOOK_AHEAD = 8


def check_merging(probe: Probe, budget: int) -> int:
    """Grow a sample of paths side by side, and compare the futures of states that share a key.

    It takes about `budget` steps, and returns the number of pairs that it compared.
    """
    space = probe.problem.space
    # The width of a task in plain Python is measured by sp2rl, not claimed by its author.
    keyed, bound = gives(space, "key"), None if space.interpreted else probe.batch.inputs.max_width
    layer, limit, compared = [probe.root], probe.steps + budget, 0
    while layer and probe.steps < limit and not probe.done(probe.root):
        children = [
            probe.child(point, action)
            for point in layer
            for action in probe.some(probe.actions(point), _MOST_ACTIONS)
        ]
        children = [child for child in children if not probe.done(child)]
        groups: dict[Hashable, list[Point]] = {}
        for child in children:
            groups.setdefault(probe.key(child) if keyed else child.state.tobytes(), []).append(
                child
            )
        if bound is not None and len(groups) > bound:
            raise probe.fault(
                f"false max_width: it is {bound}, but {len(groups)} distinct states follow "
                f"{len(children[0].path)} steps"
            )
        twins = [group for group in groups.values() if keyed and len(group) > 1]
        for group in probe.some(twins, _PAIRS_PER_STEP):
            _compare_futures(probe, *probe.rng.sample(group, 2))
            compared += 1
        layer = probe.some(children, _KEPT_PER_STEP)
    return compared


def _compare_futures(probe: Probe, first: Point, second: Point) -> None:
    """Take the same random actions from two states, and raise if they come to differ."""
    one, other = first, second
    for steps in range(_LOOK_AHEAD):
        difference = _difference(probe, one, other)
        if difference:
            later = f" {steps} equal step{'s' * (steps > 1)} later" if steps else ""
            raise probe.fault(
                f"false state key: two states have the same key, but{later} {difference}",
                first,
                second,
            )
        if probe.done(one):
            return
        action = probe.at_random(one)
        one, other = probe.child(one, action), probe.child(other, action)


def _difference(probe: Probe, one: Point, other: Point) -> str | None:
    if probe.done(one) or probe.done(other):
        return None if probe.done(one) == probe.done(other) else "only one is done"
    if set(probe.actions(one)) != set(probe.actions(other)):
        return "their legal actions differ"
    if probe.features(one) != probe.features(other):
        return "their features differ"
    focused = has_focus(probe.batch)
    if focused and probe.view(one) != probe.view(other):
        return "their focus or their symbols differ"
    for action in probe.some(probe.actions(one), _MOST_ACTIONS):
        if probe.action_features(one, action) != probe.action_features(other, action):
            return f"the features of {probe.name(one, action)} differ"
        if focused and probe.action_view(one, action) != probe.action_view(other, action):
            return f"the focus or the symbol of {probe.name(one, action)} differs"
        if gives(probe.batch.judge, "step_loss") and differ(
            probe.step_loss(one, action), probe.step_loss(other, action)
        ):
            return f"the step loss of {probe.name(one, action)} differs"
    return None
