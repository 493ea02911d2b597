"""Edit distance, with an exact oracle for outputs that are paths through a lattice.

The space gives `lattice`, `example(state)`, and `position(state)`, a place in the lattice.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs, lengths_of, offsets
from sp2rl.compiling import Record, copy_into, jitable, kernel
from sp2rl.features.rewrites import COPY, Lattice
from sp2rl.features.vocabulary import intern
from sp2rl.search.contract import Judge, State, Tally


class Targets(Record):
    """The gold tokens. `copies` has the token that each position of the lattice is itself."""

    starts: Longs
    tokens: Ints
    copies: Ints

    def size(self, example: int) -> int:
        return self.starts[example + 1] - self.starts[example]

    def written(self, lattice: Lattice, position: int, place: int) -> int:
        token = lattice.tokens[place]
        return self.copies[position] if token == COPY else token

    def extend(self, lattice: Lattice, example: int, position: int, run: int, row: Doubles) -> None:
        """Turn the distances of an output from each gold prefix into those after a run."""
        gold = self.tokens[self.starts[example] : self.starts[example + 1]]
        for place in range(lattice.run_starts[run], lattice.run_starts[run + 1]):
            _append(row, gold, self.written(lattice, position, place))


class EditDistance(Judge):
    """Edits per gold token or, if `whole`, 1 for an output with any.

    A tally has the output's distance from each gold prefix, and room for a second such row.
    `ahead` has, for each example from `ahead_starts` on, a table (positions + 1, gold + 1) of the
    fewest edits between what the lattice can still write and each gold suffix.
    """

    oracle: ClassVar[Literal["exact"]] = "exact"
    targets: Targets
    ahead_starts: Longs
    ahead: Array
    longest: int
    whole: bool

    def tally_size(self) -> int:
        return 2 * (self.longest + 1)

    def start(self, space: Any, state: State, tally: Tally) -> None:
        for prefix in range(self.targets.size(space.example(state)) + 1):
            tally[prefix] = prefix

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        position = space.position(state)
        run = space.lattice.run(position, action)
        self.targets.extend(space.lattice, space.example(state), position, run, tally)

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        size = self.targets.size(space.example(state))
        return self._scaled(tally[size], size)

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        example, position, lattice = space.example(state), space.position(state), space.lattice
        size = self.targets.size(example)
        ahead = self.ahead_starts[example] + (position + 1 - lattice.starts[example]) * (size + 1)
        row = tally[self.longest + 1 :]
        for slot in range(len(actions)):
            copy_into(row, tally[: size + 1])
            self.targets.extend(
                lattice, example, position, lattice.run(position, actions[slot]), row
            )
            least = np.inf
            for prefix in range(size + 1):
                least = min(least, row[prefix] + self.ahead[ahead + prefix])
            out[slot] = self._scaled(least, size)
        row[:] = 0

    def _scaled(self, edits: float, size: int) -> float:
        return min(edits, 1.0) if self.whole else edits / max(size, 1)


def edit_distance(lattice: Lattice, targets: Targets, whole: bool) -> EditDistance:
    sizes = np.diff(targets.starts)
    starts, longest = (
        offsets((np.diff(lattice.starts) + 1) * (sizes + 1)),
        int(sizes.max(initial=0)),
    )
    judge = EditDistance(targets, starts, np.empty(starts[-1], np.int32), longest, bool(whole))
    _look_ahead(judge, lattice, np.empty(longest + 1))
    return judge


@kernel
def _look_ahead(judge: EditDistance, lattice: Lattice, row: Doubles) -> None:
    """The same recurrence as forwards, on the reversed gold output and reversed runs."""
    targets = judge.targets
    for example in range(len(lattice.starts) - 1):
        gold = targets.tokens[targets.starts[example] : targets.starts[example + 1]][::-1]
        width, end = len(gold) + 1, judge.ahead_starts[example + 1]
        for suffix in range(width):
            judge.ahead[end - 1 - suffix] = suffix
        for position in range(lattice.starts[example + 1] - 1, lattice.starts[example] - 1, -1):
            later, now = judge.ahead[end - width : end], judge.ahead[end - 2 * width : end - width]
            end -= width
            now[:] = 1 << 30
            for choice in range(lattice.n_choices(position)):
                run = lattice.run(position, choice)
                copy_into(row, later[::-1])
                for place in range(
                    lattice.run_starts[run + 1] - 1, lattice.run_starts[run] - 1, -1
                ):
                    _append(row, gold, targets.written(lattice, position, place))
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
    Y: Sequence[Sequence[Any]], predictions: Sequence[Sequence[Any]]
) -> dict[str, float]:
    """The share of outputs with any mistake, and edits per gold token, pooled over the corpus."""
    edits = distances(Y, predictions)
    return {
        "sequence_error_rate": int(np.count_nonzero(edits)) / max(len(Y), 1),
        "token_error_rate": float(edits.sum()) / max(sum(map(len, Y)), 1),
    }
