"""Check what a network sees of a task: its items, and the focus and symbols of states and actions."""

from dataclasses import replace
from typing import Any

import numpy as np

from sp2rl.checking.probe import NetworkView, Point, Probe
from sp2rl.errors import TaskError
from sp2rl.search.batch import Batch, SearchBatch
from sp2rl.search.items import Items

_MOST_WALKS, _MOST_VIEWED, _MOST_ACTIONS_VIEWED = 5, 40, 8


def has_focus(batch: SearchBatch) -> bool:
    """Whether the task tells a network anything. If not, its `items` may have another purpose."""
    layout = batch.inputs.focus
    return bool(layout.places or layout.action_places or layout.symbols)


def items_finding(batch: SearchBatch) -> str:
    items, layout = batch.items if has_focus(batch) else None, batch.inputs.focus
    if items is None:
        return "none, so a network would see only the features"
    return (
        f"{items.kind}; a state has {layout.places} in focus and {len(layout.symbols)} symbol(s), "
        f"and an action has {layout.action_places} in focus"
    )


def check_items(probe: Probe) -> None:
    """Check that an example has the same items and sizes alone, without its gold output."""
    batch, layout = probe.batch, probe.batch.inputs.focus
    if batch.items is None and (layout.places or layout.action_places):
        raise TaskError("no items: the task's FocusLayout has places, so it needs items()")
    if layout.node_symbols is not None and batch.inputs.chain is None:
        raise TaskError("unused node_symbols: the task's Inputs have no chain")
    alone = Batch.of(batch.task, [batch.X[probe.example]]).searchable()
    if _sizes(alone) != _sizes(batch):
        raise probe.fault(
            f"varying sizes: the training data has {_sizes(batch)}, but this example alone has "
            f"{_sizes(alone)}; sizes must be fixed in prepare()"
        )
    if batch.items and alone.items:
        own, others = _contents(alone.items, 0), _contents(batch.items, probe.example)
        if parts := [part for part in own | others if not _same(own.get(part), others.get(part))]:
            raise probe.fault(
                f"varying items: the example's {parts[0]} are not the same alone as in the "
                "training data"
            )


def check_focus(probe: Probe, walks: list[list[Point]]) -> None:
    """Check that states and actions name only their example's items, and that actions differ."""
    for walk in walks[:_MOST_WALKS]:
        for point in walk[:-1][:1] + walk[-2:-1] + probe.some(walk[1:-2], _MOST_VIEWED):
            _check_own(probe, point, probe.view(point), "the focus")
            _check_actions(probe, point)


def _check_actions(probe: Probe, point: Point) -> None:
    seen: dict[NetworkView, int] = {}
    for action in probe.some(probe.actions(point), _MOST_ACTIONS_VIEWED):
        view = probe.action_view(point, action)
        _check_own(probe, point, view, f"the focus of {probe.name(point, action)}")
        twin = seen.setdefault(view, action)
        if twin != action and not _have_own_features(probe, point, twin, action):
            raise probe.fault(
                f"indistinct actions: {probe.name(point, twin)} and {probe.name(point, action)} "
                "have the same action symbol, action focus and features",
                point,
            )


def _have_own_features(probe: Probe, point: Point, one: int, other: int) -> bool:
    """Whether features tell two actions apart. A state's features have a weight for each action."""
    differ = probe.action_features(point, one) != probe.action_features(point, other)
    return differ or bool(probe.features(point))


def _check_own(probe: Probe, point: Point, view: NetworkView, what: str) -> None:
    for item in set(view.focus) - {-1}:
        assert probe.batch.items
        first, end = probe.batch.items.starts[probe.example : probe.example + 2]
        if not first <= item < end:
            raise probe.fault(
                f"bad focus: {what} has item {item}, but the example's items are in "
                f"range({first}, {end}); they are numbered through all the examples",
                point,
            )


def _sizes(batch: SearchBatch) -> Any:
    action_symbols = batch.inputs.n_action_symbols
    return replace(batch.inputs.focus, action_symbols=action_symbols, node_symbols=None)


def _contents(items: Items, example: int) -> dict[str, Any]:
    """All that one example's items hold, by the name of the field."""
    own = slice(*items.starts[example : example + 2].tolist())
    fields = {"words": items.words, "vectors": items.vectors, "images": items.images}
    contents = {name: part[own] for name, part in fields.items() if part is not None}
    contents["symbols"] = [column[own] for column in items.symbols]
    if items.widths is not None:
        contents["widths"] = items.widths[example]
    return contents


def _same(one: Any, other: Any) -> bool:
    """Whether two parts are equal. Numbers may differ by rounding."""
    one, other = (np.asarray(p.toarray() if hasattr(p, "tocsr") else p) for p in (one, other))
    if one.shape == other.shape and one.dtype.kind == other.dtype.kind == "f":
        return np.allclose(one, other, rtol=1e-4, atol=1e-6, equal_nan=True)
    return np.array_equal(one, other)
