"""What each input symbol may be rewritten as: the runs of tokens that it stood for in training."""

import copy
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import field
from functools import cached_property
from itertools import chain, pairwise
from typing import Annotated, Any, Self

import numpy as np

from sp2rl.arrays import Ints, Label, Longs, lengths_of, offsets
from sp2rl.compiling import Record
from sp2rl.component import Component
from sp2rl.constraints import AtLeast, Indices, Shape
from sp2rl.features.labels import extended_labels, label_codes
from sp2rl.tasks.transduction.alignment import ParallelCorpus, align
from sp2rl.tasks.transduction.inflection import align_stems, is_frame, nearest_frame

COPY = -1
"""In a run, the input symbol itself."""
_MOSTLY = 0.7
_STEMS = 0.4
"""Above this `_overlap`, outputs are taken to be their inputs with affixes."""
_PHONETIC = re.compile("[\u0250-\u02ff]")
"""Unicode's blocks of IPA letters and modifiers."""
_UNSEEN_BY_CHANCE = 3
"""By the rule of three, what n inputs never showed may still be in 3 of every n."""
_HINTS = (8, 2, 1, 1)
"""How often a symbol's commonest runs are shown to the aligner, along with further data."""


class RewriteTable(Record):
    """Some inputs and their possible rewritings, as flat arrays for compiled code.

    Example `e` has the `symbols` from `starts[e]` on. Symbol `s` may become any of the runs in
    `choices` from `choice_starts[s]` on. Run `r` is the `tokens` from `run_starts[r]` on.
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


_RunIds = Annotated[list[int], Shape(AtLeast(1))]


class Rewrites(Component):
    """Learns, by aligning inputs with outputs, which runs of tokens each symbol may become.

    Parameters
    ----------
    max_choices : int
        How many of its commonest runs a symbol keeps.
    framed : bool, default=False
        Whether the inputs have features, and so are framed as `inflection` describes.

    Attributes
    ----------
    symbols_, tokens_ : list
        The distinct symbols of the inputs, and the distinct tokens of the outputs.
    runs_ : list of list of int
        Each run as places in `tokens_`, or `COPY`. Run 0 is a copy if most symbols are copied, and
        otherwise empty.
    choices_ : list of list of int
        For each symbol its runs, commonest first. The last entry is for unknown symbols.
    novelty_ : float
        The share of training inputs with a symbol that no other has. It estimates the share of new
        inputs that will bring an unseen symbol.
    """

    max_choices: int
    framed: bool = False
    symbols_: list[Label] = field(init=False)
    tokens_: list[Label] = field(init=False)
    runs_: Annotated[list[list[int]], Indices("tokens_", first=COPY)] = field(init=False)
    choices_: Annotated[list[_RunIds], Shape("symbols_ + 1"), Indices("runs_")] = field(init=False)
    novelty_: float = field(init=False)

    def fit(self, inputs: list[Any], outputs: list[Any]) -> Self:
        self.symbols_, self.tokens_, self.runs_, self.choices_ = [], [], [], []
        self._learn(inputs, outputs)
        distinct = {frozenset(symbols[1:-1] if self.framed else symbols) for symbols in inputs}
        counts = Counter(chain.from_iterable(distinct))
        once = {symbol for symbol, count in counts.items() if count == 1}
        n_novel = sum(not once.isdisjoint(symbols) for symbols in distinct)
        self.novelty_ = (n_novel + _UNSEEN_BY_CHANCE) / len(inputs)
        return self

    def extended(self, inputs: list[Any], outputs: list[Any]) -> "Rewrites":
        """A copy that can write these outputs too. All that is known keeps its number."""
        known = set(self.symbols_)
        if not self.keeps_spelling:  # A letter in another case is no new symbol.
            inputs = [[_first(_cases(s), known, s) for s in symbols] for symbols in inputs]
        grown = Rewrites(**self.get_params(deep=False))
        vars(grown).update(copy.deepcopy(self.fitted_attributes()))
        grown._learn(inputs, outputs)
        return grown

    @property
    def copying(self) -> bool:
        """Whether most symbols were copied to the output in training."""
        return bool(self.runs_[0])

    @cached_property
    def keeps_spelling(self) -> bool:
        """Whether outputs are spelled as inputs are, so that any symbol is rightly copied as it is."""
        foreign = set(self.tokens_) - set(self.symbols_)
        return self.copying and not _PHONETIC.search("".join(map(str, foreign)))

    def _learn(self, inputs: list[Any], outputs: list[Any]) -> None:
        """Align the pairs, and add their symbols, tokens and runs to those that are known."""
        self.choices_ = self.choices_[:-1]
        self.symbols_ = extended_labels(self.symbols_, chain.from_iterable(inputs))
        self.tokens_ = extended_labels(self.tokens_, chain.from_iterable(outputs))
        symbols = label_codes(chain.from_iterable(inputs), self.symbols_)
        tokens = label_codes(chain.from_iterable(outputs), self.tokens_)
        twins = label_codes(self.symbols_, self.tokens_).tolist()
        if self.framed and (self.copying if self.runs_ else _overlap(inputs, outputs) > _STEMS):
            bounds, self.runs_ = align_stems(inputs, outputs), self.runs_ or [[COPY]]
        else:
            starts, token_starts = offsets(lengths_of(inputs)), offsets(lengths_of(outputs))
            corpus = ParallelCorpus(starts, symbols, token_starts, tokens)
            bounds = align(self._with_hints(corpus, twins))[: len(symbols)]
        flat = tokens.tolist()
        runs = (tuple(flat[first:end]) for first, end in bounds.tolist())
        counts = Counter(zip(symbols.tolist(), runs, strict=True))
        copied = sum(count for (symbol, run), count in counts.items() if twins[symbol] in run)
        self.runs_ = self.runs_ or [[COPY] if copied > _MOSTLY * counts.total() else []]
        self._add_choices(counts, twins)

    def _with_hints(self, corpus: ParallelCorpus, twins: list[int]) -> ParallelCorpus:
        """The corpus, and after it the known rewritings as pairs of one symbol each.

        A few new pairs alone would not show how to align them.
        """
        hints = [
            (symbol, [twins[symbol] if token == COPY else token for token in self.runs_[run]])
            for symbol, choices in enumerate(self.choices_)
            for run, times in zip(choices, _HINTS, strict=False)
            for _ in range(times)
        ]
        runs = [run for _, run in hints]
        return ParallelCorpus(
            np.append(corpus.starts, len(corpus.symbols) + 1 + np.arange(len(hints))),
            np.append(corpus.symbols, np.array([symbol for symbol, _ in hints], np.int32)),
            np.append(corpus.token_starts[:-1], len(corpus.tokens) + offsets(lengths_of(runs))),
            np.append(corpus.tokens, np.fromiter(chain.from_iterable(runs), np.int32)),
        )

    def _add_choices(self, counts: Counter[tuple[int, tuple[int, ...]]], twins: list[int]) -> None:
        """Give each symbol its commonest runs, from the `counts` of (symbol, run).

        `twins` has the token that equals each symbol, or -1. If most symbols are copied, that token
        becomes `COPY`, so that all share one run, and every symbol gets the choice to copy.
        """
        numbers = {tuple(run): number for number, run in enumerate(self.runs_)}
        self.choices_ += [[] for _ in self.symbols_[len(self.choices_) :]]
        limits = [len(choices) + self.max_choices for choices in self.choices_]
        for (symbol, run), _ in counts.most_common():
            general = tuple(COPY if self.copying and t == twins[symbol] else t for t in run)
            choices = self.choices_[symbol]
            if len(choices) < limits[symbol] and numbers.get(general) not in choices:
                choices.append(numbers.setdefault(general, len(numbers)))
        for name, choices, limit in zip(self.symbols_, self.choices_, limits, strict=True):
            if self.copying and 0 not in choices and not (self.framed and is_frame(name)):
                choices[limit - 1 :] = [0]
        self.choices_.append([numbers.setdefault((COPY,), len(numbers))])
        self.runs_ = list(map(list, numbers))

    def table(self, inputs: list[Any]) -> RewriteTable:
        return RewriteTable(
            starts=offsets(lengths_of(inputs)),
            symbols=self.codes(list(chain.from_iterable(inputs))),
            choice_starts=offsets(lengths_of(self.choices_)),
            choices=np.fromiter(chain.from_iterable(self.choices_), np.int32),
            run_starts=offsets(lengths_of(self.runs_)),
            tokens=np.fromiter(chain.from_iterable(self.runs_), np.int32),
        )

    def codes(self, symbols: list[Any]) -> Ints:
        """Each symbol's place in `symbols_`, or that of the known one that it is read as.

        A symbol that is like none gets the place after the last.
        """
        codes = label_codes(symbols, self.symbols_)
        unknown = np.flatnonzero(codes < 0)
        strangers, known = [symbols[place] for place in unknown.tolist()], set(self.symbols_)
        likenesses = {symbol: self._likeness(symbol, known) for symbol in set(strangers)}
        codes[unknown] = label_codes(map(likenesses.__getitem__, strangers), self.symbols_)
        codes[codes < 0] = len(self.symbols_)
        return codes

    def copies(self, symbols: list[Any], codes: Ints) -> list[Any]:
        """The token that copying each symbol writes.

        An unknown symbol that is read as a known one is written as that one, unless spellings are kept.
        """
        if self.keeps_spelling or not self.copying:
            return symbols
        known = self.symbols_
        pairs = zip(symbols, codes.tolist(), strict=True)
        return [known[code] if code < len(known) else symbol for symbol, code in pairs]

    def written(self, symbols: list[Any], choices: Ints) -> list[list[Any]]:
        """The tokens that a choice for each symbol writes."""
        codes, tokens = self.codes(symbols), self.tokens_
        steps = zip(self.copies(symbols, codes), codes.tolist(), choices.tolist(), strict=True)
        return [
            [symbol if t == COPY else tokens[t] for t in self.runs_[self.choices_[code][choice]]]
            for symbol, code, choice in steps
        ]

    def _likeness(self, symbol: Any, known: set[Any]) -> Any:
        """The known symbol that differs from this one in case, or else in accents too."""
        if not isinstance(symbol, str):
            return symbol
        if self.framed and is_frame(symbol):
            return nearest_frame(symbol, self.symbols_)
        parts = unicodedata.normalize("NFKD", symbol)
        plain = "".join(part for part in parts if not unicodedata.combining(part))
        return _first(chain(_cases(symbol), _cases(plain)), known, symbol)


def _cases(symbol: Any) -> Iterator[Any]:
    yield symbol
    if isinstance(symbol, str):
        yield from (symbol.lower(), symbol.upper())


def _first(candidates: Iterator[Any], known: set[Any], default: Any) -> Any:
    return next(filter(known.__contains__, candidates), default)


def _overlap(inputs: list[Any], outputs: list[Any]) -> float:
    """The share of neighbouring input symbols that are neighbours in their output too."""
    pairs = [
        (set(pairwise(x[1:-1])), set(pairwise(y))) for x, y in zip(inputs, outputs, strict=True)
    ]
    return sum(len(x & y) for x, y in pairs) / max(sum(len(x) for x, _ in pairs), 1)
