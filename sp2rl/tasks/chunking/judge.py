"""The losses of chunking, with their exact oracles."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, ranges
from sp2rl.compiling import jitable
from sp2rl.compiling.simd import prefetch
from sp2rl.losses.hamming import Hamming
from sp2rl.search.contract import Judge, State, Tally
from sp2rl.tasks.chunking.space import OUTSIDE, begins_span, continues_span, type_of
from sp2rl.tasks.chunking.spans import Spans

CREDIT, PREDICTED, OPEN_BEGIN, OPEN_TYPE = range(4)
"""The tally: what the finished spans have earned, how many spans were begun, and the open span."""
_NONE = -1


class SpanF(Judge):
    """1 - F of a sentence. A span earns 1, or `partial` if it has the right ends and the wrong type.

    Attributes
    ----------
    ends, types
        For each token, the end and the type of the gold span that begins there, or else -1. The
        type is also -1 if the model does not know it.
    gold_before, worthwhile_before, credit_before
        Running sums over the tokens of the corpus: of gold spans, of those that can earn anything,
        and of the most that they can earn.
    """

    oracle: ClassVar[Literal["exact"]] = "exact"
    partial: float
    ends: Longs
    types: Longs
    gold_before: Longs
    worthwhile_before: Longs
    credit_before: Doubles

    def tally_size(self) -> int:
        return 4

    def start(self, space: Any, state: State, tally: Tally) -> None:
        tally[OPEN_BEGIN] = _NONE

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        if not continues_span(action):
            position = space.position(state)
            tally[CREDIT] += self._closing_credit(tally, position)
            tally[PREDICTED] += begins_span(action)
            tally[OPEN_BEGIN] = position if begins_span(action) else _NONE
            tally[OPEN_TYPE] = type_of(action)

    def prefetch(self, space: Any, state: State, tally: Tally) -> None:
        prefetch(self.ends, int(tally[OPEN_BEGIN]))
        prefetch(self.types, int(tally[OPEN_BEGIN]))

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        credit = tally[CREDIT] + self._closing_credit(tally, space.end(state))
        return f_loss(credit, tally[PREDICTED] + self._gold_count(space, state))

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        """The least loss after each action: finish the open span as well as possible, copy later ones."""
        position, end = space.position(state), space.end(state)
        credit = tally[CREDIT] + self.credit_before[end] - self.credit_before[position + 1]
        later = self.worthwhile_before[end] - self.worthwhile_before[position + 1]
        count = tally[PREDICTED] + later + self._gold_count(space, state)
        closed = credit + self._closing_credit(tally, position)
        for slot in range(len(actions)):
            action = actions[slot]
            if begins_span(action):
                out[slot] = f_loss(
                    closed + self._reachable_credit(position, type_of(action), position), count + 1
                )
            elif action == OUTSIDE:
                out[slot] = f_loss(closed, count)
            else:
                begin = int(tally[OPEN_BEGIN])
                out[slot] = f_loss(
                    credit + self._reachable_credit(begin, type_of(action), position), count
                )

    def _gold_count(self, space: Any, state: State) -> int:
        return self.gold_before[space.end(state)] - self.gold_before[space.begin(state)]

    def _reachable_credit(self, begin: int, kind: int, last: int) -> float:
        """The most that a span from `begin` can earn if it covers the token `last`."""
        if self.ends[begin] <= last:
            return 0.0
        return 1.0 if self.types[begin] == kind else self.partial

    def _closing_credit(self, tally: Tally, end: int) -> float:
        """What the open span earns if it ends before the token `end`."""
        begin = int(tally[OPEN_BEGIN])
        if begin == _NONE or self.ends[begin] != end:
            return 0.0
        return self._reachable_credit(begin, int(tally[OPEN_TYPE]), begin)


@jitable
def f_loss(credit: float, count: float) -> float:
    """1 - F, where `count` is the number of gold and predicted spans together."""
    return 1 - 2 * credit / count if count else 0.0


def span_f(gold: Spans, known_types: Sequence[str], partial: float) -> SpanF:
    """Build the judge of F for the gold spans of a corpus, and a model of these types."""
    size, types = gold.sequence_starts[-1], gold.types_among(known_types)
    credits = np.where(types >= 0, 1.0, partial if known_types else 0.0)

    def per_token(values: Any, default: float) -> Any:
        table = np.full(size, default)
        table[gold.begins] = values
        return table

    def before(values: Any, zero: float) -> Any:
        return np.concatenate([[zero], np.cumsum(per_token(values, zero))])

    return SpanF(
        partial,
        per_token(gold.ends, _NONE),
        per_token(types, _NONE),
        before(1, 0),
        before(credits > 0, 0),
        before(credits, 0.0),
    )


class SpanHamming(Hamming):
    """Hamming loss on IOB2 tags. A wrong type also spoils a gold I after it, which becomes illegal."""

    def mistakes_from(self, action: int, position: int, end: int) -> int:
        following = self.gold[position + 1] if position + 1 < end else OUTSIDE
        blocks_next = continues_span(following) and type_of(following) != type_of(action)
        return int(action != self.gold[position]) + int(blocks_next)


def span_hamming(gold: Spans, known_types: Sequence[str]) -> SpanHamming:
    """Build the judge of Hamming loss for the gold spans of a corpus, and a model of these types."""
    types, lengths = gold.types_among(known_types), gold.ends - gold.begins
    actions = np.full(gold.sequence_starts[-1], OUTSIDE, np.int32)
    actions[ranges(gold.begins, lengths)] = np.repeat(
        np.where(types >= 0, 2 * types + 2, _NONE), lengths
    )
    actions[gold.begins] = np.where(types >= 0, 2 * types + 1, _NONE)
    return SpanHamming(actions)
