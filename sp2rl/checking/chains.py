"""Check that a declared `Chain` is the task's space: decoders use either in place of the other."""

import numpy as np

from sp2rl.arrays import within
from sp2rl.checking.probe import Features, Point, Probe, differ, summed
from sp2rl.errors import TaskError
from sp2rl.search.batch import SearchBatch
from sp2rl.search.chain import Chain
from sp2rl.search.contract import gives


def check_chain_tables(batch: SearchBatch, chain: Chain) -> None:
    """Check the shapes of a chain's arrays, and that their indices are in range."""
    n_nodes, layout = len(chain.groups), batch.layout
    n_rows = len(batch.inputs.rows.starts) - 1
    focus = batch.inputs.focus
    faults = {
        "starts needs an entry per example and a last one, within the rows": (
            len(chain.starts) != len(batch) + 1 or not within(chain.starts, 0, n_rows + 1)
        ),
        "legal and targets need a column per action, and legal and features a row per node": (
            chain.legal.shape != (n_nodes, layout.n_actions)
            or chain.targets.shape[1:] != (layout.n_actions,)
            or len(chain.features.starts) != n_nodes + 1
        ),
        "a group, a target or a feature id is out of range": not (
            within(chain.groups, 0, len(chain.targets))
            and within(chain.targets, -1, n_nodes)
            and within(chain.features.ids, 0, layout.n_features)
        ),
        "a node stands twice in targets": (
            np.bincount(chain.targets[chain.targets >= 0]).max(initial=0) > 1
        ),
        "node_symbols needs a row per node and a column per symbol": (
            focus.node_symbols is not None
            and np.shape(focus.node_symbols) != (n_nodes, len(focus.symbols))
        ),
    }
    if causes := [cause for cause, found in faults.items() if found]:
        raise TaskError(f"false chain: {causes[0]}")


def check_chain(probe: Probe, chain: Chain, walks: list[list[Point]]) -> None:
    """Follow each walk through the space and through the chain, side by side."""
    length, first_row = chain.length(probe.example), chain.starts[probe.example]
    stepwise = gives(probe.batch.judge, "step_loss")
    losses: dict[tuple[int, int], float] = {}
    for walk in walks:
        if len(walk) - 1 != length:
            cause = f"false chain: it has {length} steps, but this path has {len(walk) - 1}"
            raise probe.fault(cause, walk[-1])
        node = 0
        for step, (point, action) in enumerate(zip(walk, walk[-1].path, strict=False)):
            difference = _difference(probe, chain, point, node, first_row + step)
            if stepwise and not difference:
                loss = probe.step_loss(point, action)
                if differ(losses.setdefault((step, action), loss), loss):
                    difference = "a step loss depends on the node"
            if difference:
                raise probe.fault(f"false chain: {difference}", point)
            node = chain.after(node, action)


def _difference(probe: Probe, chain: Chain, point: Point, node: int, row: int) -> str | None:
    """How the space at `point` differs from the chain at `node`, in words, or None."""
    if node < 0:
        return "it has no node for this state"
    actions = probe.actions(point)
    if set(actions) != set(np.flatnonzero(chain.legal[node]).tolist()):
        return f"the legal actions of its node {node} are not the space's"
    declared = summed(probe.batch.inputs.rows.at(row), chain.features.at(node))
    if _features_differ(declared, probe.features(point)):
        return f"the features of its row {row} and node {node} are not the space's"
    if any(probe.action_features(point, action) for action in actions):
        return "the space has action features, which a chain cannot hold"
    node_symbols = probe.batch.inputs.focus.node_symbols
    if node_symbols is None:
        return None
    view = probe.view(point)
    if view.focus != (row,):
        return f"with node_symbols the focus must be the row, [{row}], but it is {list(view.focus)}"
    if list(view.symbols) != list(node_symbols[node]):
        return f"the node_symbols of its node {node} are not the space's {list(view.symbols)}"
    if probe.batch.inputs.focus.action_places:
        return "the space has an action focus, which a chain cannot hold"
    return None


def _features_differ(one: Features, other: Features) -> bool:
    return any(differ(one.get(feature, 0), other.get(feature, 0)) for feature in one | other)
