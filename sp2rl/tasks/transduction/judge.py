"""Edit distance, with an exact oracle for outputs that rewrite each input symbol in turn.

The space gives its `table`, `example(state)`, and `position(state)`, a place in `table.symbols`.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs, lengths_of, offsets, owners
from sp2rl.compiling import Record, copy_into, jitable, kernel
from sp2rl.errors import InputError
from sp2rl.features.labels import label_codes, sorted_labels
from sp2rl.features.vocabulary import intern
from sp2rl.search.contract import Judge, State, Tally
from sp2rl.tasks.transduction.rewrites import COPY, Rewrites, RewriteTable

_MOST_CELLS = 250_000_000
"""The oracle keeps four bytes for each pair of an input place and an output place."""


class Targets(Record):
    """The right outputs: example `e` has the references from `firsts[e]` to `firsts[e + 1]`.

    Reference `r` is the `tokens` from `starts[r]` on. `copies` has the token that a copy of each
    position of the table writes.
    """

    firsts: Longs
    starts: Longs
    tokens: Ints
    copies: Ints

    def size(self, reference: int) -> int:
        return self.starts[reference + 1] - self.starts[reference]

    def row(self, example: int, reference: int) -> int:
        """Where in a tally the distances from this reference's prefixes begin."""
        first = self.firsts[example]
        return self.starts[reference] - self.starts[first] + reference - first

    def written(self, table: RewriteTable, position: int, place: int) -> int:
        token = table.tokens[place]
        return self.copies[position] if token == COPY else token

    def extend(
        self, table: RewriteTable, reference: int, position: int, run: int, row: Doubles
    ) -> None:
        """Turn the distances of an output from each gold prefix into those after a run."""
        gold = self.tokens[self.starts[reference] : self.starts[reference + 1]]
        for place in range(table.run_starts[run], table.run_starts[run + 1]):
            _append(row, gold, self.written(table, position, place))


class EditDistance(Judge):
    """Edits per gold token or, if `whole`, 1 for an output with any. The nearest reference counts.

    The first `room` places of a tally hold the distance of the output so far from each prefix of each
    reference, and as many more are scratch space. For each reference, `ahead` has a matrix
    (positions + 1, gold tokens + 1) from `ahead_starts` on: the fewest edits between anything that
    the rest of the input can become and each suffix of the reference. The least loss that a state can
    reach joins a prefix from the tally with its suffix from `ahead`.
    """

    oracle: ClassVar[Literal["exact"]] = "exact"
    targets: Targets
    ahead_starts: Longs
    ahead: Array
    room: int
    whole: bool

    def tally_size(self) -> int:
        return 2 * self.room

    def start(self, space: Any, state: State, tally: Tally) -> None:
        example, targets = space.example(state), self.targets
        for reference in range(targets.firsts[example], targets.firsts[example + 1]):
            for prefix in range(targets.size(reference) + 1):
                tally[targets.row(example, reference) + prefix] = prefix

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        example, position, targets = space.example(state), space.position(state), self.targets
        run = space.table.run(position, action)
        for reference in range(targets.firsts[example], targets.firsts[example + 1]):
            row = tally[targets.row(example, reference) :]
            targets.extend(space.table, reference, position, run, row)

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        example, targets, least = space.example(state), self.targets, np.inf
        for reference in range(targets.firsts[example], targets.firsts[example + 1]):
            size = targets.size(reference)
            least = min(least, self._scaled(tally[targets.row(example, reference) + size], size))
        return least

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        example, position, table = space.example(state), space.position(state), space.table
        targets, row = self.targets, tally[self.room :]
        out[: len(actions)] = np.inf
        for reference in range(targets.firsts[example], targets.firsts[example + 1]):
            size, begin = targets.size(reference), targets.row(example, reference)
            steps = position + 1 - table.starts[example]
            ahead = self.ahead_starts[reference] + steps * (size + 1)
            for slot in range(len(actions)):
                copy_into(row, tally[begin : begin + size + 1])
                targets.extend(table, reference, position, table.run(position, actions[slot]), row)
                least = np.inf
                for prefix in range(size + 1):
                    least = min(least, row[prefix] + self.ahead[ahead + prefix])
                out[slot] = min(out[slot], self._scaled(least, size))
        row[:] = 0

    def _scaled(self, edits: float, size: int) -> float:
        return min(edits, 1.0) if self.whole else edits / max(size, 1)


def check_oracle_size(inputs: list[Any], golds: list[list[Any]]) -> None:
    """Refuse examples for which `EditDistance.ahead` would take too much memory."""
    widths = [sum(map(len, own)) + len(own) for own in golds]
    if (lengths_of(inputs) + 1) @ np.array(widths, np.int64) > _MOST_CELLS:
        raise InputError(
            "input length times output length, summed over the examples, is above the limit of "
            f"{_MOST_CELLS:,}: cut long examples into pieces, or use fewer"
        )


def edit_distance(
    rewrites: Rewrites,
    table: RewriteTable,
    inputs: list[Any],
    golds: list[list[Any]],
    whole: bool = False,
) -> EditDistance:
    """The judge for some inputs, their `table`, and the references of each."""
    copies = rewrites.copies(list(chain.from_iterable(inputs)), table.symbols)
    tokens = list(dict.fromkeys([*rewrites.tokens_, *sorted_labels(copies)]))
    references = list(chain.from_iterable(golds))
    targets = Targets(
        firsts=offsets(lengths_of(golds)),
        starts=offsets(lengths_of(references)),
        tokens=label_codes(chain.from_iterable(references), tokens),
        copies=label_codes(copies, tokens),
    )
    widths, examples = np.diff(targets.starts) + 1, owners(targets.firsts)
    starts = offsets((np.diff(table.starts)[examples] + 1) * widths)
    room = int(np.diff(offsets(widths)[targets.firsts]).max(initial=1))
    judge = EditDistance(targets, starts, np.empty(starts[-1], np.int32), room, bool(whole))
    _look_ahead(judge, table, examples, np.empty(room))
    return judge


def fewest_edits(judge: EditDistance) -> Array:
    """For each example, the least distance between a reference and an output that can be written."""
    return np.minimum.reduceat(judge.ahead[judge.ahead_starts[:-1]], judge.targets.firsts[:-1])


@kernel
def _look_ahead(judge: EditDistance, table: RewriteTable, examples: Longs, row: Doubles) -> None:
    """Fill `judge.ahead`, by Levenshtein's recurrence on the reversed references and runs."""
    targets = judge.targets
    for reference in range(len(examples)):
        example = examples[reference]
        gold = targets.tokens[targets.starts[reference] : targets.starts[reference + 1]][::-1]
        width, end = len(gold) + 1, judge.ahead_starts[reference + 1]
        for suffix in range(width):
            judge.ahead[end - 1 - suffix] = suffix
        for position in range(table.starts[example + 1] - 1, table.starts[example] - 1, -1):
            later, now = judge.ahead[end - width : end], judge.ahead[end - 2 * width : end - width]
            end -= width
            now[:] = 1 << 30
            for choice in range(table.n_choices(position)):
                run = table.run(position, choice)
                copy_into(row, later[::-1])
                for place in range(table.run_starts[run + 1] - 1, table.run_starts[run] - 1, -1):
                    _append(row, gold, targets.written(table, position, place))
                for suffix in range(width):
                    now[width - 1 - suffix] = min(now[width - 1 - suffix], row[suffix])


@jitable
def _append(row: Doubles, gold: Ints, token: int) -> None:
    """Levenshtein's recurrence for one more token of output."""
    diagonal = row[0]
    row[0] += 1
    for place in range(len(gold)):
        substituted = diagonal + (gold[place] != token)
        diagonal = row[place + 1]
        row[place + 1] = min(substituted, diagonal + 1, row[place] + 1)


def distances(Y: Sequence[Sequence[Any]], predictions: Sequence[Sequence[Any]]) -> Doubles:
    """The Levenshtein distance of each pair: insertions, deletions and substitutions cost 1."""
    both = [sequence for pair in zip(Y, predictions, strict=True) for sequence in pair]
    lengths, found = lengths_of(both), np.empty(len(Y))
    codes = intern(token for sequence in both for token in sequence)[1]
    _measure(offsets(lengths), codes, np.empty(lengths.max(initial=0) + 1), found)
    return found


@kernel
def _measure(starts: Longs, codes: Ints, row: Doubles, out: Doubles) -> None:
    for pair in range(len(out)):
        gold = codes[starts[2 * pair] : starts[2 * pair + 1]]
        for prefix in range(len(gold) + 1):
            row[prefix] = prefix
        for token in codes[starts[2 * pair + 1] : starts[2 * pair + 2]]:
            _append(row, gold, token)
        out[pair] = row[len(gold)]


def error_rates(
    references: Sequence[Sequence[Sequence[Any]]], predictions: Sequence[Sequence[Any]]
) -> dict[str, float]:
    """The share of outputs with any mistake, and edits per gold token, pooled over the corpus.

    Each prediction is compared with the nearest of its references, and of those with the longest.
    """
    firsts, golds = offsets(lengths_of(references)), list(chain.from_iterable(references))
    examples, sizes = owners(firsts), lengths_of(golds)
    edits = distances(golds, [predictions[example] for example in examples.tolist()])
    nearest = np.lexsort((-sizes, edits, examples))[firsts[:-1]]
    return {
        "sequence_error_rate": int(np.count_nonzero(edits[nearest])) / max(len(nearest), 1),
        "token_error_rate": float(edits[nearest].sum()) / max(int(sizes[nearest].sum()), 1),
    }
