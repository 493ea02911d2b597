"""What each input symbol may be rewritten as: the runs of tokens that it stood for in training."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import field
from itertools import chain
from typing import Any, Self

import numpy as np

from sp2rl.arrays import Ints, Label, Longs, lengths_of, offsets, within
from sp2rl.compiling import Record
from sp2rl.component import Component
from sp2rl.errors import InputError
from sp2rl.features.alignment import Pairs, align
from sp2rl.features.labels import label_codes, sorted_labels

COPY = -1
"""In a run, the input symbol itself."""
MAX_LENGTH = 1000
_MOSTLY = 0.7


class Lattice(Record):
    """Position `i` holds `symbols[i]`, whose choices are the runs `choices[choice_starts[s]:...]`.

    Run `r` is `tokens[run_starts[r]:run_starts[r + 1]]`. Example `e` begins at `starts[e]`.
    """

    starts: Longs
    symbols: Ints
    choice_starts: Longs
    choices: Ints
    run_starts: Longs
    tokens: Ints

    def n_choices(self, position: int) -> int:
        symbol = self.symbols[position]
        return self.choice_starts[symbol + 1] - self.choice_starts[symbol]

    def run(self, position: int, choice: int) -> int:
        return self.choices[self.choice_starts[self.symbols[position]] + choice]


class Rewrites(Component):
    """`choices_` has each symbol's runs, commonest first, and last those of unknown symbols."""

    max_choices: int
    symbols_: list[Label] = field(init=False)
    tokens_: list[Label] = field(init=False)
    runs_: list[list[int]] = field(init=False)
    choices_: list[list[int]] = field(init=False)

    def fit(self, inputs: list[Any], outputs: list[Any]) -> Self:
        self.symbols_ = sorted_labels(chain.from_iterable(inputs))
        self.tokens_ = sorted_labels(chain.from_iterable(outputs))
        symbols = label_codes(chain.from_iterable(inputs), self.symbols_)
        tokens = label_codes(chain.from_iterable(outputs), self.tokens_)
        bounds = align(
            Pairs(offsets(lengths_of(inputs)), symbols, offsets(lengths_of(outputs)), tokens)
        )
        flat = tokens.tolist()
        runs = (tuple(flat[first:end]) for first, end in bounds.tolist())
        self._list_choices(Counter(zip(symbols.tolist(), runs, strict=True)))
        return self

    def is_consistent(self) -> bool:
        return (
            len(self.choices_) == len(self.symbols_) + 1
            and all(self.choices_)
            and within(list(chain.from_iterable(self.choices_)), 0, len(self.runs_))
            and within(list(chain.from_iterable(self.runs_)), COPY, len(self.tokens_))
        )

    def _list_choices(self, counts: Counter[tuple[int, tuple[int, ...]]]) -> None:
        """Where most symbols are copied, copying is one run for all, and any symbol's fallback."""
        twins = label_codes(self.symbols_, self.tokens_).tolist()
        copied = sum(count for (symbol, run), count in counts.items() if twins[symbol] in run)
        copying = copied > _MOSTLY * counts.total()
        numbers: dict[tuple[int, ...], int] = {(COPY,) if copying else (): 0}
        self.choices_ = [[] for _ in self.symbols_]
        for (symbol, run), _ in counts.most_common():
            if len(self.choices_[symbol]) < self.max_choices:
                general = tuple(COPY if copying and t == twins[symbol] else t for t in run)
                self.choices_[symbol].append(numbers.setdefault(general, len(numbers)))
        self.choices_.append([0])
        for choices in self.choices_ if copying else []:
            if 0 not in choices:
                choices[self.max_choices - 1 :] = [0]
        self.runs_ = list(map(list, numbers))

    def lattice(self, inputs: list[Any]) -> Lattice:
        return Lattice(
            starts=offsets(lengths_of(inputs)),
            symbols=self.codes(list(chain.from_iterable(inputs))),
            choice_starts=offsets(lengths_of(self.choices_)),
            choices=np.fromiter(chain.from_iterable(self.choices_), np.int32),
            run_starts=offsets(lengths_of(self.runs_)),
            tokens=np.fromiter(chain.from_iterable(self.runs_), np.int32),
        )

    def codes(self, symbols: list[Any]) -> Ints:
        """An unknown capital is read as its small letter, unless symbols are copied."""
        codes = label_codes(symbols, self.symbols_)
        unknown = np.flatnonzero(codes < 0)
        if not self.runs_[0]:
            lowered = (str(symbols[place]).lower() for place in unknown.tolist())
            codes[unknown] = label_codes(lowered, self.symbols_)
        codes[codes < 0] = len(self.symbols_)
        return codes

    def written(self, symbols: list[Any], choices: Ints) -> list[list[Any]]:
        """The tokens that a choice for each symbol writes."""
        codes, tokens = self.codes(symbols).tolist(), self.tokens_
        return [
            [symbol if t == COPY else tokens[t] for t in self.runs_[self.choices_[code][choice]]]
            for symbol, code, choice in zip(symbols, codes, choices.tolist(), strict=True)
        ]


def as_sequences(what: str, items: list[Any]) -> list[Any]:
    """Text stands for its characters, composed so that both ways to encode `é` are one."""
    for index, item in enumerate(items):
        if isinstance(item, bytes | Mapping | set | frozenset) or not hasattr(item, "__len__"):
            raise InputError(
                f"example {index}: its {what} must be text or a list, not {type(item).__name__}"
            )
        if len(item) > MAX_LENGTH:
            raise InputError(
                f"example {index}: its {what} is longer than the limit of {MAX_LENGTH:,} symbols"
            )
    return [unicodedata.normalize("NFC", x) if isinstance(x, str) else list(x) for x in items]
