"""Transduction: rewrite a sequence as one of another length, such as letters as sounds."""

from collections.abc import Callable, Iterator
from dataclasses import field
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Ints, lengths_of, offsets, unflatten
from sp2rl.data import pairs, spellings
from sp2rl.data.text import TextFile
from sp2rl.errors import InputError, check_choice, check_flag, check_integer
from sp2rl.features.contexts import (
    EXAMPLE,
    POSITION,
    RUNS,
    STATE_SIZE,
    Contexts,
    contexts,
    find_vowels,
)
from sp2rl.features.hashing import mix
from sp2rl.features.labels import label_codes, sorted_labels
from sp2rl.features.rewrites import MAX_LENGTH, Lattice, Rewrites, as_sequences
from sp2rl.losses.edit_distance import Targets, edit_distance, error_rates
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State
from sp2rl.search.paths import Paths
from sp2rl.search.task import Examples, Inputs, Predictor, Source
from sp2rl.tasks.named_loss import NamedLossTask

_BUCKETS_PER_SYMBOL, _MOST_BUCKETS = 64, 1 << 24
_MOST_CELLS = 250_000_000
"""The oracle keeps four bytes for each pair of an input place and an output place."""


class Rewriting(Space):
    """One step for each input symbol. Action `k` writes the symbol's `k`-th commonest run."""

    lattice: Lattice
    contexts: Contexts

    def start(self, example: int, state: State) -> None:
        state[EXAMPLE], state[POSITION] = example, self.lattice.starts[example]

    def done(self, state: State) -> bool:
        return state[POSITION] == self.lattice.starts[state[EXAMPLE] + 1]

    def actions(self, state: State, out: ActionList) -> None:
        for choice in range(self.lattice.n_choices(state[POSITION])):
            out.add(choice)

    def step(self, state: State, action: int) -> None:
        self.contexts.remember(state, self.lattice, self.lattice.run(state[POSITION], action))
        state[POSITION] += 1

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        self.contexts.write(state, action, self.lattice.run(state[POSITION], action), out)

    def key(self, state: State) -> int:
        key = 0
        for place in range(RUNS, STATE_SIZE):
            key = mix(key, state[place])
        return key

    def example(self, state: State) -> int:
        return state[EXAMPLE]

    def position(self, state: State) -> int:
        return state[POSITION]


class Transduction(NamedLossTask):
    """Inputs and outputs are lists of symbols, or text, which stands for its characters.

    loss: `edit_distance` (edits per gold token), `zero_one` (1 for any mistake), or a function of
        (gold output, predicted output).
    split: how the inputs in a file are cut: into `characters`, or `words` at spaces.
    backwards: work from the last symbol to the first, as sounds often depend on what follows.
    max_choices: how many of its commonest rewritings a symbol keeps.
    """

    losses: ClassVar[tuple[str, ...]] = ("edit_distance", "zero_one")

    loss: str | Callable[[Any, Any], float] = "edit_distance"
    split: str = "characters"
    backwards: bool = True
    max_choices: int = 32
    rewrites_: Rewrites = field(init=False)
    vowels_: Ints = field(init=False)
    n_buckets_: int = field(init=False)
    text_output_: bool = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        check_integer("max_choices", self.max_choices, 2, 10_000)
        check_flag("backwards", self.backwards)
        inputs = self._in_order("input", X)
        if not any(inputs):
            raise InputError("every training example is empty")
        self.rewrites_ = Rewrites(max_choices=self.max_choices).fit(inputs, self._golds(X, Y))
        lattice = self.rewrites_.lattice(inputs)
        self.vowels_ = find_vowels(lattice.starts, lattice.symbols, len(self.rewrites_.choices_))
        self.n_buckets_ = min(_BUCKETS_PER_SYMBOL * (len(lattice.symbols) + 100), _MOST_BUCKETS)
        self.text_output_ = all(isinstance(y, str) for y in Y)
        return self._inputs(lattice)

    def encode(self, X: list[Any]) -> Inputs:
        return self._inputs(self.rewrites_.lattice(self._in_order("input", X)))

    def is_consistent(self) -> bool:
        return (
            self.vowels_.shape == (len(self.rewrites_.choices_),)
            and 0 < self.n_buckets_ <= _MOST_BUCKETS
        )

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        golds, known = self._golds(X, Y), self.rewrites_.tokens_
        symbols = list(chain.from_iterable(self._in_order("input", X)))
        tokens = list(dict.fromkeys([*known, *sorted_labels(symbols)]))
        gold_tokens = label_codes(chain.from_iterable(golds), tokens)
        targets = Targets(offsets(lengths_of(golds)), gold_tokens, label_codes(symbols, tokens))
        assert isinstance(inputs.space, Rewriting)
        return edit_distance(inputs.space.lattice, targets, whole=self.loss == "zero_one")

    def output(self, x: Any, actions: Ints) -> Any:
        symbols = list(self._in_order("input", [x])[0])[: len(actions)]
        return self._joined(self.rewrites_.written(symbols, np.asarray(actions)))

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        inputs = self._in_order("input", [X[example] for example in paths.examples.tolist()])
        runs = self.rewrites_.written(list(chain.from_iterable(inputs)), paths.actions)
        return list(map(self._joined, unflatten(runs, paths.starts)))

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        return error_rates(as_sequences("output", Y), predictions)

    def read(self, source: Source, encoding: str = "utf-8") -> Examples:
        return pairs.read(TextFile.of(source, encoding), self._by_words(), MAX_LENGTH)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8"
    ) -> Iterator[str]:
        return pairs.annotate(TextFile.of(source, encoding), predict, self._by_words(), MAX_LENGTH)

    def sample_data(self, split: str = "train") -> Examples:
        return spellings.pronounced(split)

    def describe(self, x: Any, actions: Ints) -> str:
        """Each symbol with what it became so far, then the choices for the one in brackets."""
        symbols, done = list(self._in_order("input", [x])[0]), len(actions)
        written = self._spelt(symbols[:done], np.asarray(actions))
        cells = [f"{symbol}/{run}" for symbol, run in zip(symbols, written, strict=False)]
        cells += [f"[{s}]" for s in symbols[done : done + 1]] + list(map(str, symbols[done + 1 :]))
        line = " ".join(cells[:: self._direction])
        if done == len(symbols):
            return line
        size = len(self.rewrites_.choices_[self.rewrites_.codes([symbols[done]])[0]])
        choices = self._spelt([symbols[done]] * size, np.arange(size, dtype=np.int32))
        return f"{line}\n" + "  ".join(f"{action}: {run}" for action, run in enumerate(choices))

    @property
    def _direction(self) -> int:
        return -1 if self.backwards else 1

    def _in_order(self, what: str, items: list[Any]) -> list[Any]:
        return [sequence[:: self._direction] for sequence in as_sequences(what, items)]

    def _golds(self, X: list[Any], Y: list[Any]) -> list[Any]:
        golds = self._in_order("output", Y)
        if (lengths_of(as_sequences("input", X)) + 1) @ (lengths_of(golds) + 1) > _MOST_CELLS:
            raise InputError(
                "input length times output length, summed over the examples, is above the limit of "
                f"{_MOST_CELLS:,}: cut long examples into pieces, or use fewer"
            )
        return golds

    def _joined(self, runs: list[list[Any]]) -> Any:
        tokens = list(chain.from_iterable(runs))[:: self._direction]
        return "".join(map(str, tokens)) if self.text_output_ else tokens

    def _spelt(self, symbols: list[Any], choices: Ints) -> list[str]:
        runs = self.rewrites_.written(symbols, choices)
        return ["+".join(map(str, run[:: self._direction])) or "∅" for run in runs]

    def _by_words(self) -> bool:
        check_choice("split", self.split, ("characters", "words"))
        return self.split == "words"

    def _inputs(self, lattice: Lattice) -> Inputs:
        features = contexts(lattice, self.vowels_, self.n_buckets_)
        n_actions = max(map(len, self.rewrites_.choices_))
        return Inputs(
            space=Rewriting(lattice, features),
            max_steps=np.diff(lattice.starts),
            state_size=STATE_SIZE,
            n_actions=n_actions,
            n_shared=self.n_buckets_ + n_actions,
            max_features=features.n_features(),
        )
