"""A plain Python function as a scorer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Doubles
from sp2rl.errors import InputError
from sp2rl.scorers.base import Scorer
from sp2rl.scorers.decisions import Decisions

ScoringFunction = Callable[[Any, list[int], list[int]], ArrayLike]


@dataclass(frozen=True)
class FunctionScorer(Scorer):
    """Asks a function about one state at a time.

    Parameters
    ----------
    function : callable
        `function(x, taken, actions)` gets an input, the actions taken so far and the legal ones,
        and returns a score for each legal one. Actions are numbers: see the task's `action_names`.
    X : sequence
        The inputs of the batch that is decoded.
    """

    function: ScoringFunction
    X: Sequence[Any]

    def scores(self, decisions: Decisions) -> Doubles:
        scores, origins = np.empty(len(decisions.actions)), decisions.origins
        starts, every_action = decisions.starts.tolist(), decisions.actions.tolist()
        for state, example in enumerate(origins.examples.tolist()):
            slots = slice(starts[state], starts[state + 1])
            answer = self.function(
                self.X[example], origins.taken(state).tolist(), every_action[slots]
            )
            if np.shape(answer) != scores[slots].shape:
                raise InputError(
                    f"the scoring function must return a number for each of the {len(scores[slots])} "
                    f"legal actions, not {answer!r:.80}"
                )
            scores[slots] = answer
        return scores
