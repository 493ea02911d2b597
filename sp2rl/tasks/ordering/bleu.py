"""BLEU, and an approximate oracle for it where the output is a reordering of the gold words.

The space gives `example(state)`, and `position(state)`: how many words are placed. An action is a
word, and always the same one within an example.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs
from sp2rl.compiling import jitable
from sp2rl.search.contract import Judge, State, Tally

ORDER = 4
RUN, RUN_END, LOST = range(3)
_TAKEN = LOST + ORDER - 1
"""From here on a tally flags the gold places of closed runs, and then lists the output."""


class Reordering(Judge):
    """`gold` has the actions that build each gold sentence, from `starts[example]` on."""

    starts: Longs
    gold: Ints
    longest: int

    def sentence_size(self, example: int) -> int:
        return self.starts[example + 1] - self.starts[example]


class Bleu(Reordering):
    """1 − sentence BLEU, with one added to the matches and the counts of 2-, 3- and 4-grams.

    The oracle reads the output as runs cut out of the gold sentence. Each cut loses the n-grams
    across it, and the best ending found copies what is left, piece by piece. The last run, of `RUN`
    words, may still move to any free place where it fits. Matches by chance are not foreseen.
    """

    oracle: ClassVar[Literal["approximate"]] = "approximate"

    def tally_size(self) -> int:
        return _TAKEN + 2 * self.longest

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        example = space.example(state)
        gold = self.gold[self.starts[example] : self.starts[example + 1]]
        end, length, _, _, _ = _best_place(gold, tally, action)
        if length == 1 and tally[RUN]:
            lost = _lost_by_closing(gold, tally)
            for order in range(ORDER - 1):
                tally[LOST + order] += lost[order]
            tally[_TAKEN + int(tally[RUN_END] - tally[RUN]) : _TAKEN + int(tally[RUN_END])] = 1
        tally[RUN], tally[RUN_END] = length, end
        tally[_TAKEN + self.longest + space.position(state)] = action

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        example = space.example(state)
        gold = self.gold[self.starts[example] : self.starts[example + 1]]
        output = tally[_TAKEN + self.longest : _TAKEN + self.longest + len(gold)]
        return _loss(
            len(gold), _missed(gold, output, 2), _missed(gold, output, 3), _missed(gold, output, 4)
        )

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        example = space.example(state)
        gold = self.gold[self.starts[example] : self.starts[example + 1]]
        for slot in range(len(actions)):
            _, _, two, three, four = _best_place(gold, tally, actions[slot])
            out[slot] = _loss(
                len(gold), tally[LOST] + two, tally[LOST + 1] + three, tally[LOST + 2] + four
            )


@jitable
def _best_place(gold: Ints, tally: Tally, word: int) -> tuple[int, int, int, int, int]:
    """Where the last run ends after a word, its length, and the n-grams lost beyond the tally's."""
    run, run_end = int(tally[RUN]), int(tally[RUN_END])
    best, least = (0, 0, 0, 0, 0), np.inf
    for place in range(len(gold)):
        if gold[place] != word or tally[_TAKEN + place]:
            continue
        continues = 0 < run <= place
        for back in range(1, run + 1 if continues else 0):
            same = gold[place - back] == gold[run_end - back] and not tally[_TAKEN + place - back]
            continues = continues and same
        if continues:
            length, lost = run + 1, _cut(gold, tally, place - run, 0, 0)
        elif run_end - run <= place < run_end:
            continue
        else:
            closing, opening = (
                _lost_by_closing(gold, tally),
                _cut(gold, tally, place, run_end - run, run_end),
            )
            length, lost = (
                1,
                (closing[0] + opening[0], closing[1] + opening[1], closing[2] + opening[2]),
            )
        # Between equal losses a longer run wins: it has not yet had to choose its place.
        harm = lost[0] + lost[1] + lost[2] - 0.5 * continues
        if harm < least:
            best, least = (place + 1, length, lost[0], lost[1], lost[2]), harm
    return best


@jitable
def _lost_by_closing(gold: Ints, tally: Tally) -> tuple[int, int, int]:
    first, end = int(tally[RUN_END] - tally[RUN]), int(tally[RUN_END])
    before = _cut(gold, tally, first, 0, 0)
    after = _across(end - first, _free(gold, tally, end, 1, 0, 0))
    return before[0] + after[0], before[1] + after[1], before[2] + after[2]


@jitable
def _cut(gold: Ints, tally: Tally, place: int, first: int, end: int) -> tuple[int, int, int]:
    """The n-grams lost by a cut before `place`, if the places from `first` to `end` are taken too."""
    return _across(
        _free(gold, tally, place - 1, -1, first, end), _free(gold, tally, place, 1, first, end)
    )


@jitable
def _free(gold: Ints, tally: Tally, place: int, step: int, first: int, end: int) -> int:
    """How many places in a row are free, up to the most that an n-gram can reach."""
    count = 0
    while count < ORDER - 1 and 0 <= place < len(gold):
        if tally[_TAKEN + place] or first <= place < end:
            break
        count, place = count + 1, place + step
    return count


@jitable
def _across(left: int, right: int) -> tuple[int, int, int]:
    """How many 2-, 3- and 4-grams span the joint of two pieces of these lengths."""
    return _spanning(left, right, 2), _spanning(left, right, 3), _spanning(left, right, 4)


@jitable
def _spanning(left: int, right: int, order: int) -> int:
    return max(min(left, order - 1) + min(right, order - 1) - order + 1, 0)


@jitable
def _missed(gold: Ints, output: Doubles, order: int) -> int:
    """The output's n-grams that are not in the gold sentence, or more often than there."""
    missed = 0
    for place in range(len(output) - order + 1):
        ngram = output[place : place + order]
        missed += _occurrences(ngram, output[: place + order]) > _occurrences(ngram, gold)
    return missed


@jitable
def _occurrences(ngram: Doubles, words: Any) -> int:
    count = 0
    for first in range(len(words) - len(ngram) + 1):
        same = 0
        while same < len(ngram) and words[first + same] == ngram[same]:
            same += 1
        count += same == len(ngram)
    return count


@jitable
def _loss(size: int, two: float, three: float, four: float) -> float:
    """From the missed n-grams. A reordering has every unigram, and no brevity penalty."""
    product = (
        (1 - two / max(size, 1)) * (1 - three / max(size - 1, 1)) * (1 - four / max(size - 2, 1))
    )
    return 1 - math.sqrt(math.sqrt(product))


def corpus_bleu(Y: Sequence[Sequence[Any]], predictions: Sequence[Sequence[Any]]) -> float:
    """BLEU from 0 to 1 with one reference: counts pooled, tokens as they are, no smoothing."""
    product = 1.0
    for order in range(1, ORDER + 1):
        matches = total = 0
        for gold, output in zip(Y, predictions, strict=True):
            made = _ngram_counts(output, order)
            matches += (made & _ngram_counts(gold, order)).total()
            total += made.total()
        product *= matches / max(total, 1)
    shortness = sum(map(len, Y)) / max(sum(map(len, predictions)), 1)
    return math.exp(min(1 - shortness, 0)) * product ** (1 / ORDER)


def _ngram_counts(words: Sequence[Any], order: int) -> Counter[tuple[Any, ...]]:
    return Counter(zip(*(words[first:] for first in range(order)), strict=False))
