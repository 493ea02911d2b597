"""Transduction: rewrite a sequence as one of another length, such as letters as sounds."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from functools import partial
from itertools import chain
from typing import Annotated, Any, ClassVar, Self
from unicodedata import normalize

import numpy as np

from sp2rl.arrays import Ints, lengths_of, offsets, unflatten
from sp2rl.constraints import Between, OneOf, Shape
from sp2rl.data.formats.pairs import pair_files
from sp2rl.data.formats.pairs.lexicons import brackets_of
from sp2rl.data.formats.pairs.pair_layouts import FORMATS, PairOptions, Trained, mostly
from sp2rl.data.text import TextFile
from sp2rl.errors import InputError, blamed_on, check_choice, check_flag, check_integer
from sp2rl.features.hashing import mix
from sp2rl.features.labels import label_codes, sorted_labels
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.paths import Paths
from sp2rl.search.task import OutputLoss
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.transduction import samples
from sp2rl.tasks.transduction.features import (
    EXAMPLE,
    POSITION,
    RUNS,
    STATE_SIZE,
    Contexts,
    contexts,
    find_vowels,
)
from sp2rl.tasks.transduction.inflection import bundle_of, feature_hashes, framed, is_frame
from sp2rl.tasks.transduction.judge import (
    EditDistance,
    Targets,
    edit_distance,
    error_rates,
    fewest_edits,
)
from sp2rl.tasks.transduction.rewrites import MAX_LENGTH, Lattice, Rewrites, as_sequence
from sp2rl.tasks.transduction.unseen_symbols import find_stranger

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

    An input whose output depends on features is `{"input": "walk", "features": "V;PST"}`. A gold
    output may be a set of texts or of tuples, of which any one is right.

    loss: `edit_distance` (edits per gold token), `zero_one` (1 for any mistake), or a function of
        (gold output, predicted output).
    split: how the inputs in a file are cut: into `characters`, or `words` at spaces.
    output_split: the same for its outputs: `characters`, `tokens` at spaces, or `auto`.
    backwards: work from the last symbol to the first, as sounds often depend on what follows.
    max_choices: how many of its commonest rewritings a symbol keeps.
    """

    losses: ClassVar[tuple[str, ...]] = ("edit_distance", "zero_one")
    formats: ClassVar[tuple[str, ...]] = FORMATS
    adjustable: ClassVar[tuple[str, ...]] = ("output_split",)

    loss: str | Callable[[Any, Any], float] = "edit_distance"
    split: str = "characters"
    output_split: str = "auto"
    backwards: bool = True
    max_choices: int = 32
    rewrites_: Rewrites = field(init=False)
    vowels_: Annotated[Ints, Shape("rewrites_.choices_")] = field(init=False)
    n_buckets_: Annotated[int, Between(1, _MOST_BUCKETS)] = field(init=False)
    text_output_: bool = field(init=False)
    brackets_: Annotated[str, OneOf("", "//", "[]")] = field(init=False)
    """What stands around the outputs, such as the slashes of IPA. It is added, not learned."""

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        check_integer("max_choices", self.max_choices, 2, 10_000)
        check_flag("backwards", self.backwards)
        golds = list(chain.from_iterable(_references(Y)))
        self.text_output_ = all(isinstance(gold, str) for gold in golds)
        self.brackets_ = _usual_brackets(golds) if self.text_output_ else ""
        has_features = any(isinstance(x, Mapping) for x in X)
        self.rewrites_ = Rewrites(max_choices=self.max_choices, framed=has_features)
        inputs = self._symbols(X)
        if not any(inputs):
            raise InputError("every training example is empty")
        self.rewrites_.fit(*_paired(inputs, self._golds(inputs, Y)))
        self.vowels_ = self._find_vowels(inputs)
        per_symbol = _BUCKETS_PER_SYMBOL * (2 if has_features else 1)
        self.n_buckets_ = min(per_symbol * (sum(map(len, inputs)) + 100), _MOST_BUCKETS)
        return self._inputs(inputs, self.rewrites_.lattice(inputs))

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """Learns from the examples that have a new symbol, or an output that no path writes."""
        inputs, n_known = self._symbols(X), len(self.rewrites_.symbols_)
        golds, known = self._golds(inputs, Y), set(self.rewrites_.symbols_)
        judge = self._judge(inputs, golds, self.rewrites_.lattice(inputs))
        misses = np.minimum.reduceat(fewest_edits(judge), judge.targets.firsts[:-1])
        new = [n for n, symbols in enumerate(inputs) if misses[n] or not known.issuperset(symbols)]
        if new:
            examples = _paired([inputs[n] for n in new], [golds[n] for n in new])
            self.rewrites_ = self.rewrites_.extended(*examples)
            self.vowels_ = np.append(self.vowels_[:n_known], self._find_vowels(inputs)[n_known:])
        return self._inputs(inputs, self.rewrites_.lattice(inputs)), Growth()

    def encode(self, X: list[Any]) -> Inputs:
        inputs = self._symbols(X)
        lattice = self.rewrites_.lattice(inputs)
        if fault := find_stranger(self.rewrites_, inputs, lattice, self._direction):
            raise InputError(f"example {fault[0]}: {fault[1]}")
        return self._inputs(inputs, lattice)

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        assert isinstance(inputs.space, Rewriting)
        symbols = self._symbols(X)
        return self._judge(symbols, self._golds(symbols, Y), inputs.space.lattice)

    def output_loss(self) -> OutputLoss | None:
        loss = super().output_loss()
        return loss and partial(_least_loss, loss)

    def output(self, x: Any, actions: Ints) -> Any:
        symbols = list(self._symbols([x])[0])[: len(actions)]
        return self._joined(self.rewrites_.written(symbols, np.asarray(actions)))

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        inputs = self._symbols([X[example] for example in paths.examples.tolist()])
        runs = self.rewrites_.written(list(chain.from_iterable(inputs)), paths.actions)
        return list(map(self._joined, unflatten(runs, paths.starts)))

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions)
        references = _references(Y)
        brackets = _usual_brackets(chain.from_iterable(references))
        golds = [[_without(brackets, gold) for gold in own] for own in references]
        made = [_without(brackets, _composed(output)) for output in predictions]
        return error_rates(golds, made)

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        options = self._options(format)
        return pair_files.read(TextFile.of(source, encoding), options)

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        golds = list(chain.from_iterable(_references(Y)))
        return chain.from_iterable(map(partial(_without, _usual_brackets(golds)), golds))

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        def find_fault(X: list[Any]) -> tuple[int, str] | None:
            with blamed_on(file.name):
                inputs = self._symbols(X)
            lattice = self.rewrites_.lattice(inputs)
            return find_stranger(self.rewrites_, inputs, lattice, self._direction)

        options, file = self._options(format), TextFile.of(source, encoding)
        return pair_files.annotate(file, predict, find_fault, options)

    def sample_data(self, split: str = "train") -> Examples:
        return samples.pronounced(split)

    def has_actions_of(self, other: Self) -> bool:
        ours, theirs = (task.rewrites_.fitted_attributes() for task in (self, other))
        tables = ("symbols_", "tokens_", "runs_", "choices_")
        return self.backwards == other.backwards and all(ours[k] == theirs[k] for k in tables)

    def describe(self, x: Any, actions: Ints) -> str:
        """Each symbol with what it became so far, then the choices for the one in brackets."""
        symbols, done = list(self._symbols([x])[0]), len(actions)
        written = self._spelt(symbols[:done], np.asarray(actions))
        names = [f"<{s[1:]}>" if self.rewrites_.framed and is_frame(s) else str(s) for s in symbols]
        cells = [f"{name}/{run}" for name, run in zip(names, written, strict=False)]
        cells += [f"[{name}]" for name in names[done : done + 1]] + names[done + 1 :]
        line = " ".join(cells[:: self._direction])
        if done == len(symbols):
            return line
        size = len(self.rewrites_.choices_[self.rewrites_.codes([symbols[done]])[0]])
        choices = self._spelt([symbols[done]] * size, np.arange(size, dtype=np.int32))
        return f"{line}\n" + "  ".join(f"{action}: {run}" for action, run in enumerate(choices))

    @property
    def _direction(self) -> int:
        return -1 if self.backwards else 1

    def _symbols(self, X: list[Any]) -> list[Any]:
        """Each input as the symbols that are rewritten, in that order."""
        has_features = self.rewrites_.framed
        for index, x in enumerate(X):
            if isinstance(x, Mapping) != has_features:
                raise InputError(
                    f"example {index}: the model's inputs have features, such as V;PST, but this has none"
                    if has_features
                    else f"example {index} has features, but the model was trained without any"
                )
            if has_features and x.keys() != {"input", "features"}:
                raise InputError(f"example {index}: expected the keys 'input' and 'features'")
        inputs = [
            as_sequence(x["input"] if has_features else x, f"example {index}: its input")
            for index, x in enumerate(X)
        ]
        if has_features:
            inputs = list(map(framed, inputs, (bundle_of(x["features"]) for x in X)))
        return [symbols[:: self._direction] for symbols in inputs]

    def _golds(self, inputs: list[Any], Y: list[Any]) -> list[list[Any]]:
        """For each example its references, as the tokens that are written, in that order."""
        golds = [
            [_without(self.brackets_, gold)[:: self._direction] for gold in own]
            for own in _references(Y)
        ]
        widths = [sum(map(len, own)) + len(own) for own in golds]
        if (lengths_of(inputs) + 1) @ np.array(widths, np.int64) > _MOST_CELLS:
            raise InputError(
                "input length times output length, summed over the examples, is above the limit of "
                f"{_MOST_CELLS:,}: cut long examples into pieces, or use fewer"
            )
        return golds

    def _judge(self, inputs: list[Any], golds: list[list[Any]], lattice: Lattice) -> EditDistance:
        copies = self.rewrites_.copies(list(chain.from_iterable(inputs)), lattice.symbols)
        tokens = list(dict.fromkeys([*self.rewrites_.tokens_, *sorted_labels(copies)]))
        references = list(chain.from_iterable(golds))
        targets = Targets(
            firsts=offsets(lengths_of(golds)),
            starts=offsets(lengths_of(references)),
            tokens=label_codes(chain.from_iterable(references), tokens),
            copies=label_codes(copies, tokens),
        )
        return edit_distance(lattice, targets, whole=self.loss == "zero_one")

    def _find_vowels(self, inputs: list[Any]) -> Ints:
        letters = [symbols[1:-1] for symbols in inputs] if self.rewrites_.framed else inputs
        lattice = self.rewrites_.lattice(letters)
        return find_vowels(lattice.starts, lattice.symbols, len(self.rewrites_.choices_))

    def _joined(self, runs: list[list[Any]]) -> Any:
        tokens = list(chain.from_iterable(runs))[:: self._direction]
        if not self.text_output_:
            return tokens
        return self.brackets_[:1] + "".join(map(str, tokens)) + self.brackets_[1:]

    def _spelt(self, symbols: list[Any], choices: Ints) -> list[str]:
        runs = self.rewrites_.written(symbols, choices)
        return ["+".join(map(str, run[:: self._direction])) or "∅" for run in runs]

    def _options(self, format: str | None) -> PairOptions:
        format_argument(self, format)
        check_choice("split", self.split, ("characters", "words"))
        check_choice("output_split", self.output_split, ("auto", "characters", "tokens"))
        trained = None
        if rewrites := getattr(self, "rewrites_", None):
            symbols, tokens = set(rewrites.symbols_), set(map(str, rewrites.tokens_))
            trained = Trained(symbols, tokens, self.text_output_, rewrites.framed)
        return PairOptions(format, self.split == "words", self.output_split, MAX_LENGTH, trained)

    def _inputs(self, inputs: list[Any], lattice: Lattice) -> Inputs:
        hashes = feature_hashes(inputs) if self.rewrites_.framed else None
        features = contexts(lattice, self.vowels_, self.n_buckets_, hashes)
        n_actions = max(map(len, self.rewrites_.choices_))
        return Inputs(
            space=Rewriting(lattice, features),
            max_steps=np.diff(lattice.starts),
            state_size=STATE_SIZE,
            n_actions=n_actions,
            n_shared=self.n_buckets_ + n_actions,
            max_features=features.n_features(),
        )


def _references(Y: list[Any]) -> list[list[Any]]:
    """The right outputs of each example, in an order that is the same in every process."""
    references = [sorted(y, key=repr) if isinstance(y, set | frozenset) else [y] for y in Y]
    for index, own in enumerate(references):
        if not own:
            raise InputError(f"example {index}: its set of right outputs is empty")
        own[:] = [as_sequence(gold, f"example {index}: its output") for gold in own]
    return references


def _paired(inputs: list[Any], golds: list[list[Any]]) -> Examples:
    """An input and an output for each reference."""
    repeated = [symbols for symbols, own in zip(inputs, golds, strict=True) for _ in own]
    return repeated, list(chain.from_iterable(golds))


def _least_loss(loss: OutputLoss, y: Any, output: Any) -> float:
    golds = _references([y])[0] if isinstance(y, set | frozenset) else [y]
    return min(loss(gold, output) for gold in golds)


def _usual_brackets(golds: Iterable[Any]) -> str:
    found = list(map(brackets_of, golds))
    return max(("//", "[]"), key=found.count) if mostly(bool, found, 0.9) else ""


def _composed(output: Any) -> Any:
    return normalize("NFC", output) if isinstance(output, str) else output


def _without(brackets: str, gold: Any) -> Any:
    return gold[1:-1] if brackets and brackets_of(gold) else gold
