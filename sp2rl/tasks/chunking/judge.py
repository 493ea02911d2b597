"""Losses over spans that are built by O, B and I actions, and the pooled span scores."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, ranges
from sp2rl.compiling import jitable
from sp2rl.compiling.simd import prefetch
from sp2rl.losses.classes import precision_recall_f1
from sp2rl.losses.hamming import Hamming
from sp2rl.losses.spans import Spans
from sp2rl.search.contract import Judge, State, Tally

OUTSIDE = 0
"""The actions are O, then B and I for each type."""

CREDIT, PREDICTED, OPEN_BEGIN, OPEN_TYPE = range(4)
_NONE = -1


@jitable
def type_of(action: Any) -> Any:
    """-1 for O."""
    return (action - 1) >> 1


@jitable
def begins_span(action: Any) -> Any:
    return action & 1 == 1


@jitable
def continues_span(action: Any) -> Any:
    return (action > 0) & (action & 1 == 0)


class SpanF(Judge):
    """1 - F of a sentence. A span earns 1, or `partial` with the right ends and the wrong type.

    Per token: `ends` and `types` of the gold span that begins there (else -1; a type is also -1 if
    unseen). The other arrays are running sums over the corpus: of gold spans, of those worth
    building, and of the credit that they can earn.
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
        return _f_loss(credit, tally[PREDICTED] + self._gold_count(space, state))

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        """The best completion settles the open span as well as it can, then copies the later ones."""
        position, end = space.position(state), space.end(state)
        credit = tally[CREDIT] + self.credit_before[end] - self.credit_before[position + 1]
        later = self.worthwhile_before[end] - self.worthwhile_before[position + 1]
        count = tally[PREDICTED] + later + self._gold_count(space, state)
        closed = credit + self._closing_credit(tally, position)
        for slot in range(len(actions)):
            action = actions[slot]
            if begins_span(action):
                out[slot] = _f_loss(
                    closed + self._reachable_credit(position, type_of(action), position), count + 1
                )
            elif action == OUTSIDE:
                out[slot] = _f_loss(closed, count)
            else:
                begin = int(tally[OPEN_BEGIN])
                out[slot] = _f_loss(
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
        begin = int(tally[OPEN_BEGIN])
        if begin == _NONE or self.ends[begin] != end:
            return 0.0
        return self._reachable_credit(begin, int(tally[OPEN_TYPE]), begin)


@jitable
def _f_loss(credit: float, count: float) -> float:
    return 1 - 2 * credit / count if count else 0.0


def span_f(gold: Spans, known_types: Sequence[str], partial: float) -> SpanF:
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
    """Hamming loss on IOB2 tags, where an I is legal only after its own type."""

    def mistakes_from(self, action: int, position: int, end: int) -> int:
        following = self.gold[position + 1] if position + 1 < end else OUTSIDE
        blocks_next = continues_span(following) and type_of(following) != type_of(action)
        return int(action != self.gold[position]) + int(blocks_next)


def span_hamming(gold: Spans, known_types: Sequence[str]) -> SpanHamming:
    types, lengths = gold.types_among(known_types), gold.ends - gold.begins
    actions = np.full(gold.sequence_starts[-1], OUTSIDE, np.int32)
    actions[ranges(gold.begins, lengths)] = np.repeat(
        np.where(types >= 0, 2 * types + 2, _NONE), lengths
    )
    actions[gold.begins] = np.where(types >= 0, 2 * types + 1, _NONE)
    return SpanHamming(actions)


def spans_of_actions(actions: Ints, starts: Longs, names: Sequence[str]) -> Spans:
    """The spans that legal paths build; `starts` says where each path begins in `actions`."""
    begins = np.flatnonzero(begins_span(actions))
    ends = (
        np.flatnonzero(
            (actions != OUTSIDE) & ~np.append(continues_span(actions[1:]), False)[: len(actions)]
        )
        + 1
    )
    return Spans(starts, begins, ends, type_of(actions[begins].astype(np.int64)), names)


def span_scores(gold: Spans, predicted: Spans) -> dict[str, Any]:
    """Precision, recall and F1 with counts pooled over the corpus, as conlleval and seqeval do."""
    names = sorted(
        {spans.names[kind] for spans in (gold, predicted) for kind in np.unique(spans.types)}
    )
    gold_types, predicted_types = gold.types_among(names), predicted.types_among(names)
    _, in_gold, in_predicted = np.intersect1d(
        gold.begins, predicted.begins, True, return_indices=True
    )
    same_ends = gold.ends[in_gold] == predicted.ends[in_predicted]
    right = gold_types[in_gold][same_ends & (gold_types[in_gold] == predicted_types[in_predicted])]
    counts = np.array(
        [np.bincount(types, minlength=len(names)) for types in (right, predicted_types, gold_types)]
    )
    total = len(gold_types) + len(predicted_types)
    overall = precision_recall_f1(*counts.sum(axis=1).tolist())
    return {
        **{name: overall[name] for name in ("f1", "precision", "recall")},
        "weighted_f": 1 - _f_loss((len(right) + int(same_ends.sum())) / 2, total),
        "per_type": {
            name or "span": precision_recall_f1(*row)
            for name, row in zip(names, counts.T.tolist(), strict=True)
        },
    }
