"""What a surrogate loss asks of the scores themselves, for a model that is not linear."""

import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.classifiers.online import StepSize
from sp2rl.classifiers.surrogates import SurrogateLoss, Workspace, new_workspace
from sp2rl.compiling import copy_into, kernel
from sp2rl.features.rows import ALL_ONES, NO_ROWS, Rows
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.contract import Layout

_ONE_FEATURE = Rows(np.arange(2), np.zeros(1, np.int32), ALL_ONES)


def score_steps(
    loss: SurrogateLoss, step_size: StepSize, decisions: Decisions, scores: Doubles
) -> Doubles:
    """How far each slot's score should rise.

    These are the steps of a linear classifier whose states each have one feature of their own, so that
    its weights are the scores.
    """
    size, layout = decisions.size(), Layout(decisions.layout.n_actions, 1, 0)
    bare = decisions._replace(
        layout=layout,
        rows=_ONE_FEATURE,
        row_indices=np.zeros(size, np.int64),
        own=NO_ROWS._replace(starts=np.zeros(size + 1, np.int64)),
        shared=NO_ROWS,
    )
    steps = np.empty(len(scores))
    _find_steps(loss, step_size, bare, scores, new_workspace(layout), steps)
    return steps


@kernel
def _find_steps(
    loss: SurrogateLoss,
    step_size: StepSize,
    decisions: Decisions,
    scores: Doubles,
    work: Workspace,
    steps: Doubles,
) -> None:
    for state in range(decisions.size()):
        first, end = decisions.starts[state], decisions.starts[state + 1]
        copy_into(work.scores, scores[first:end])
        loss.add_steps(step_size, decisions, state, work)
        copy_into(steps[first:end], work.steps[: end - first])
        work.steps[: end - first] = 0
