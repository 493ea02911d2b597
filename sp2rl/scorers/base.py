"""What rollouts and decoders ask of a model."""

from typing import Any, ClassVar, Protocol

import numpy as np

from sp2rl.arrays import Doubles, Floats, Ints, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.errors import InputError
from sp2rl.features.rows import Rows, Vector
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import Layout


class StateFeatures(Protocol):
    """The features of states.

    A `Problem` computes them, and its states are rows of integers. `Decisions` have them recorded, and
    their states are indices. A scorer only passes a state back to these methods.
    """

    @property
    def layout(self) -> Layout: ...

    @property
    def rows(self) -> Rows:
        """The state features that were known before the search."""

    def row_index(self, state: Any) -> int:
        """Which of `rows` the state has, or -1."""

    def own_features(self, state: Any) -> Vector:
        """The state's other features."""

    def slot_features(self, state: Any, slot: int, action: int) -> Vector:
        """The features of the state together with `action`, which is at `slot` in its own list."""

    def is_searching(self) -> bool:
        """Whether states come in the order of a search, so that the next row is likely to follow."""


class CompiledScorer(Record):
    """The form of a scorer that runs inside compiled loops. It has buffers, so it serves one thread."""

    adds_rows: ClassVar[bool] = False
    """Whether `add_row_scores` is given. A `Chain` is then decoded on the trellis."""

    def score(self, states: StateFeatures, state: Any, actions: Ints, out: Doubles) -> None:
        """Write the score of each of `actions` to the start of `out`."""
        raise NotImplementedError

    def start_layer(self) -> None:
        """A beam is about to score the states of one layer.

        The model will not change before the next such call, so `score` may reuse its work until then.
        """

    def add_row_scores(self, features: Vector, out: Floats) -> None:
        """Add what some state features give each action to `out`, which is padded to whole vectors."""
        raise NotImplementedError

    def prefetch(self, features: Vector) -> None:
        """Hint that these state features are about to be scored."""


class Scorer:
    """Gives each legal action of a state a score; higher is better.

    A subclass gives `scores`, which is called once per step for many states, or `compiled`. One that
    `encodes` its inputs first, as a network does, gives `for_examples` instead.
    """

    __slots__ = ()

    @property
    def encodes(self) -> bool:
        return False

    @property
    def remembers(self) -> bool:
        """Whether its scores depend on the path to a state, so that a search may not merge equal states."""
        return False

    def for_examples(self, batch: SearchBatch, examples: Longs) -> "Scorer":
        """The scorer of the states of some examples, which does not encode."""
        return self

    def chain_scores(self, examples: Longs) -> tuple[Floats, Floats] | None:
        """On a `Chain`, if its scores fit one and it has no `add_row_scores`: the emissions of the
        examples' steps and the transitions, as in `ChainTables`."""
        return None

    def scores(self, decisions: Decisions) -> Doubles:
        """A finite score for each of `decisions.actions`."""
        compiled = self.compiled(decisions.layout)
        if compiled is None:
            raise NotImplementedError(f"{type(self).__name__} needs scores()")
        scores = np.empty(len(decisions.actions))
        _score_all(decisions, compiled, scores)
        return scores

    def compiled(self, layout: Layout) -> CompiledScorer | None:
        """A new `CompiledScorer` for problems of this layout, if there is one."""
        return None


def checked_scores(scorer: Scorer, decisions: Decisions) -> Doubles:
    """`scorer.scores`, in the form that compiled code trusts."""
    scores = np.array(scorer.scores(decisions), np.float64)
    if scores.shape != decisions.actions.shape:
        raise InputError(
            f"the scorer gave scores of shape {scores.shape} for {len(decisions.actions)} actions"
        )
    if not np.isfinite(scores).all():
        state = decisions.states_of(np.argmin(np.isfinite(scores)))
        raise InputError(
            f"the scorer gave a score that is NaN or infinite, at step {decisions.origins.steps[state]} "
            f"of example {decisions.origins.examples[state]}"
        )
    return scores


@kernel
def _score_all(decisions: Decisions, scorer: CompiledScorer, scores: Doubles) -> None:
    for state in range(decisions.size()):
        first, end = decisions.starts[state], decisions.starts[state + 1]
        scorer.score(decisions, state, decisions.actions[first:end], scores[first:end])
