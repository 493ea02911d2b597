"""Transduction: rewrite a sequence as one of another length, such as letters as sounds."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from functools import partial
from itertools import chain
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from sp2rl.arrays import Ints, unflatten
from sp2rl.constraints import Between, OneOf, Shape
from sp2rl.data.formats.pairs import pair_files
from sp2rl.data.formats.pairs.pair_layouts import FORMATS, PairOptions, Trained
from sp2rl.data.text import TextFile
from sp2rl.errors import InputError, blamed_on, check_choice, check_flag, check_integer
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.search.paths import Paths
from sp2rl.search.task import OutputLoss
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.transduction import display, samples
from sp2rl.tasks.transduction.features import (
    contexts,
    find_vowels,
)
from sp2rl.tasks.transduction.inflection import feature_columns, feature_hashes
from sp2rl.tasks.transduction.judge import (
    check_oracle_size,
    edit_distance,
    error_rates,
    fewest_edits,
)
from sp2rl.tasks.transduction.rewrites import Rewrites
from sp2rl.tasks.transduction.sequences import (
    MAX_LENGTH,
    composed,
    gold_tokens,
    input_symbols,
    references,
    usual_brackets,
    without_brackets,
)
from sp2rl.tasks.transduction.space import Rewriting, search_inputs
from sp2rl.tasks.transduction.unseen_symbols import find_unseen

_BUCKETS_PER_SYMBOL, _MOST_BUCKETS = 64, 1 << 24


class Transduction(NamedLossTask):
    """Transduction: rewrite a sequence as one of another length, such as letters as sounds.

    Inputs and outputs are lists of symbols, or text, which stands for its characters. An input whose
    output depends on features is `{"input": "walk", "features": "V;PST"}`. A gold output may be a set
    of texts or of tuples, of which any one is right.

    Parameters
    ----------
    loss : str or callable, default="edit_distance"
        `edit_distance` (edits per gold token), `zero_one` (1 for any mistake), or a function of
        (gold output, predicted output).
    split : str, default="characters"
        How the inputs in a file are cut: into `characters`, or into `words` at spaces.
    output_split : str, default="auto"
        How the outputs in a file are cut: into `characters`, into `tokens` at spaces, or `auto` to
        tell that from the file.
    backwards : bool, default=True
        Work from the last symbol to the first, since sounds often depend on what follows.
    max_choices : int, default=32
        How many of its commonest rewritings a symbol keeps.

    Attributes
    ----------
    rewrites_ : Rewrites
        The runs of tokens that each input symbol may become.
    vowels_ : ndarray
        1 for each symbol that behaves like a vowel, and else 0.
    n_buckets_ : int
        How many weights the hashed features share.
    text_output_ : bool
        Whether outputs are text, rather than lists.
    brackets_ : str
        What stands around the outputs, such as the slashes of IPA. It is added to each prediction.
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

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        check_integer("max_choices", self.max_choices, 2, 10_000)
        check_flag("backwards", self.backwards)
        self.text_output_ = all(isinstance(gold, str) for own in references(Y) for gold in own)
        self.brackets_ = usual_brackets(Y) if self.text_output_ else ""
        has_features = any(isinstance(x, Mapping) for x in X)
        self.rewrites_ = Rewrites(max_choices=self.max_choices, framed=has_features)
        inputs = self._symbols(X)
        if not any(inputs):
            raise InputError("every training example is empty")
        self.rewrites_.fit(*_paired(inputs, self._golds(inputs, Y)))
        self.vowels_ = self._find_vowels(inputs)
        per_symbol = _BUCKETS_PER_SYMBOL * (2 if has_features else 1)
        self.n_buckets_ = min(per_symbol * (sum(map(len, inputs)) + 100), _MOST_BUCKETS)
        return self._inputs(inputs)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """Learn rewritings from the examples that have a new symbol, or an output that no path writes."""
        inputs, n_known = self._symbols(X), len(self.rewrites_.symbols_)
        golds, known = self._golds(inputs, Y), set(self.rewrites_.symbols_)
        misses = fewest_edits(
            edit_distance(self.rewrites_, self.rewrites_.table(inputs), inputs, golds)
        )
        new = [n for n, symbols in enumerate(inputs) if misses[n] or not known.issuperset(symbols)]
        if new:
            examples = _paired([inputs[n] for n in new], [golds[n] for n in new])
            self.rewrites_ = self.rewrites_.extended(*examples)
            self.vowels_ = np.append(self.vowels_[:n_known], self._find_vowels(inputs)[n_known:])
        return self._inputs(inputs), Growth()

    def encode(self, X: list[Any]) -> Inputs:
        symbols = self._symbols(X)
        inputs = self._inputs(symbols)  # First, as it refuses symbols that are not text or numbers.
        if fault := find_unseen(self.rewrites_, symbols, self._direction):
            raise InputError(f"example {fault[0]}: {fault[1]}")
        return inputs

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        assert isinstance(inputs.space, Rewriting)
        symbols = self._symbols(X)
        golds, whole = self._golds(symbols, Y), self.loss == "zero_one"
        return edit_distance(self.rewrites_, inputs.space.table, symbols, golds, whole)

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """The input symbols in the order of their rewriting, each as the known one that it is read as.

        An input's features give further columns.
        """
        assert isinstance(inputs.space, Rewriting)
        table, symbols, known = inputs.space.table, self._symbols(X), self.rewrites_.symbols_
        pairs = zip(table.symbols.tolist(), chain.from_iterable(symbols), strict=True)
        texts = [str(known[code] if code < len(known) else symbol) for code, symbol in pairs]
        features = feature_columns(symbols) if self.rewrites_.framed else []
        return Items(starts=table.starts, symbols=[texts, *features])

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
        brackets = usual_brackets(Y)
        made = [without_brackets(brackets, composed(output)) for output in predictions]
        return error_rates(gold_tokens(Y, brackets), made)

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        options = self._options(format)
        return pair_files.read(TextFile.of(source, encoding), options)

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        return chain.from_iterable(chain.from_iterable(gold_tokens(Y, usual_brackets(Y))))

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        def find_fault(X: list[Any]) -> tuple[int, str] | None:
            with blamed_on(file.name):
                inputs = self._symbols(X)
            return find_unseen(self.rewrites_, inputs, self._direction)

        options, file = self._options(format), TextFile.of(source, encoding)
        return pair_files.annotate(file, predict, find_fault, options)

    def sample_data(self, split: str = "train") -> Examples:
        return samples.pronounced(split)

    def has_actions_of(self, other: Self) -> bool:
        ours, theirs = (task.rewrites_.fitted_attributes() for task in (self, other))
        tables = ("symbols_", "tokens_", "runs_", "choices_")
        return self.backwards == other.backwards and all(ours[k] == theirs[k] for k in tables)

    def describe(self, x: Any, actions: Ints) -> str:
        return display.as_text(
            self.rewrites_, list(self._symbols([x])[0]), actions, self._direction
        )

    @property
    def _direction(self) -> int:
        return -1 if self.backwards else 1

    def _symbols(self, X: list[Any]) -> list[Any]:
        """Each input as the symbols that are rewritten, in that order."""
        return input_symbols(X, self.rewrites_.framed, self._direction)

    def _golds(self, inputs: list[Any], Y: list[Any]) -> list[list[Any]]:
        """For each example its references, as the tokens that are written, in that order."""
        golds = gold_tokens(Y, self.brackets_, self._direction)
        check_oracle_size(inputs, golds)
        return golds

    def _find_vowels(self, inputs: list[Any]) -> Ints:
        letters = [symbols[1:-1] for symbols in inputs] if self.rewrites_.framed else inputs
        table = self.rewrites_.table(letters)
        return find_vowels(table.starts, table.symbols, len(self.rewrites_.choices_))

    def _joined(self, runs: list[list[Any]]) -> Any:
        tokens = list(chain.from_iterable(runs))[:: self._direction]
        if not self.text_output_:
            return tokens
        return self.brackets_[:1] + "".join(map(str, tokens)) + self.brackets_[1:]

    def _options(self, format: str | None) -> PairOptions:
        format_argument(self, format)
        check_choice("split", self.split, ("characters", "words"))
        check_choice("output_split", self.output_split, ("auto", "characters", "tokens"))
        trained = None
        if rewrites := getattr(self, "rewrites_", None):
            symbols, tokens = set(rewrites.symbols_), set(map(str, rewrites.tokens_))
            trained = Trained(symbols, tokens, self.text_output_, rewrites.framed)
        return PairOptions(format, self.split == "words", self.output_split, MAX_LENGTH, trained)

    def _inputs(self, inputs: list[Any]) -> Inputs:
        table = self.rewrites_.table(inputs)
        hashes = feature_hashes(inputs) if self.rewrites_.framed else None
        return search_inputs(table, contexts(table, self.vowels_, self.n_buckets_, hashes))


def _paired(inputs: list[Any], golds: list[list[Any]]) -> Examples:
    """The examples as plain pairs: an input is repeated for each of its references."""
    repeated = [symbols for symbols, own in zip(inputs, golds, strict=True) for _ in own]
    return repeated, list(chain.from_iterable(golds))


def _least_loss(loss: OutputLoss, y: Any, output: Any) -> float:
    golds = references([y])[0] if isinstance(y, set | frozenset) else [y]
    return min(loss(gold, output) for gold in golds)
