"""Word ordering: put a bag of words in order."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import field
from itertools import chain
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Ints, Longs, lengths_of, offsets, owners
from sp2rl.constraints import Between
from sp2rl.data.formats import lines
from sp2rl.data.text import TextFile
from sp2rl.errors import InputError
from sp2rl.features.hashing import mix
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.ordering import features as bags
from sp2rl.tasks.ordering.bleu import Bleu, corpus_bleu
from sp2rl.tasks.ordering.features import COUNTS, EXAMPLE, LAST, LEFT, LENGTH, Bags
from sp2rl.tasks.ordering.lexicon import Lexicon
from sp2rl.tasks.ordering.ngrams import BOUNDARY, NGrams
from sp2rl.tasks.ordering.places import Misplaced
from sp2rl.tasks.parsing import samples as treebank

MAX_WORDS = 500
_BUCKETS_PER_WORD, _MOST_BUCKETS = 8, 1 << 24


class Orders(Space):
    """Action `k` places the bag's `k`-th distinct word, in alphabetical order."""

    bags: Bags

    def start(self, example: int, state: State) -> None:
        self.bags.begin(example, state)

    def done(self, state: State) -> bool:
        return state[LEFT] == 0

    def actions(self, state: State, out: ActionList) -> None:
        for slot in range(1, self.bags.size(state[EXAMPLE])):
            if state[COUNTS + slot]:
                out.add(slot - 1)

    def step(self, state: State, action: int) -> None:
        self.bags.take(state, action + 1)

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        self.bags.write(state, action + 1, out)

    def key(self, state: State) -> int:
        key = 0
        for place in range(LAST, COUNTS + self.bags.size(state[EXAMPLE])):
            key = mix(key, state[place])
        return key

    def example(self, state: State) -> int:
        return state[EXAMPLE]

    def position(self, state: State) -> int:
        return state[LENGTH] - state[LEFT]


class WordOrdering(NamedLossTask):
    """An input is a list of words in any order, which makes no difference; its output is a sentence.

    loss: `bleu` (1 − smoothed sentence BLEU), `hamming` (the share of places with a wrong word),
        `zero_one` (1 for any mistake), or a function of (gold words, predicted words).
    """

    losses: ClassVar[tuple[str, ...]] = ("bleu", "hamming", "zero_one")
    formats: ClassVar[tuple[str, ...]] = ("lines",)

    loss: str | Callable[[Any, Any], float] = "bleu"
    lexicon_: Lexicon = field(init=False)
    n_buckets_: Annotated[int, Between(1, _MOST_BUCKETS)] = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        sentences = _sentences(_sorted_bags(X), Y)
        self.lexicon_ = Lexicon().fit(sentences)
        self.n_buckets_ = min(_BUCKETS_PER_WORD * (sum(map(len, sentences)) + 1000), _MOST_BUCKETS)
        return self._held_out(sentences)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """New words get features of their own. The n-grams stay those that the weights expect."""
        sentences = _sentences(_sorted_bags(X), Y)
        self.lexicon_ = self.lexicon_.extended(sentences)
        return self._held_out(sentences), Growth()

    def encode_with_gold(self, X: list[Any], Y: list[Any]) -> Inputs:
        return self._held_out(_sentences(_sorted_bags(X), Y))

    def encode(self, X: list[Any]) -> Inputs:
        return self._inputs(_sorted_bags(X), self.lexicon_.ngrams_, np.zeros(len(X), np.int64))

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        sentences = _sentences(_sorted_bags(X), Y)
        gold = np.fromiter(chain.from_iterable(map(_gold_actions, sentences)), np.int32)
        parts = offsets(inputs.max_steps), gold, int(inputs.max_steps.max(initial=0))
        if self.loss in ("hamming", "zero_one"):
            return Misplaced(*parts, self.loss == "zero_one")
        return Bleu(*parts)

    def output(self, x: Any, actions: Ints) -> Any:
        return list(map(sorted(set(_words(x))).__getitem__, np.asarray(actions, int).tolist()))

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions)
        golds = list(map(_words, Y))
        exact = sum(gold == list(made) for gold, made in zip(golds, predictions, strict=True))
        return {"bleu": corpus_bleu(golds, predictions), "exact_match": exact / max(len(Y), 1)}

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        format_argument(self, format)
        Y = lines.read(TextFile.of(source, encoding), MAX_WORDS)
        return list(map(sorted, Y)), Y

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        format_argument(self, format)
        return lines.annotate(TextFile.of(source, encoding), predict, MAX_WORDS)

    def sample_data(self, split: str = "train") -> Examples:
        Y = [[word for word, _ in tokens] for tokens in treebank.parsed(split)[0]]
        return list(map(sorted, Y)), Y

    def as_observed(self, x: Any) -> Any:
        """The distinct words in the order of their actions, and then their further copies."""
        counts = Counter(sorted(_words(x)))
        words = [*counts, *(counts - Counter(counts.keys())).elements()]
        return np.array(words) if isinstance(x, np.ndarray) else type(x)(words)

    def describe(self, x: Any, actions: Ints) -> str:
        """The words so far, then those in the bag with their actions."""
        placed = self.output(x, actions)
        left = Counter(_words(x)) - Counter(placed)
        choices = (
            f"{action}: {word}" + (f" ×{left[word]}" if left[word] > 1 else "")
            for action, word in enumerate(sorted(set(_words(x))))
            if left[word]
        )
        return f"{' '.join(placed)}\nbag: {'  '.join(choices)}"

    def _held_out(self, sentences: list[list[str]]) -> Inputs:
        return self._inputs(list(map(sorted, sentences)), *self.lexicon_.held_out(sentences))

    def _inputs(self, inputs: list[list[str]], ngrams: NGrams, versions: Longs) -> Inputs:
        counted = list(map(Counter, inputs))
        sizes = lengths_of(counted)
        starts, widest = offsets(sizes + 1), int(sizes.max(initial=0))
        rows = np.arange(sizes.sum()) + owners(offsets(sizes)) + 1
        words = list(chain.from_iterable(counted))
        ids = self.lexicon_.ids(words)
        slots = np.full((starts[-1], bags.N_COLUMNS), BOUNDARY, np.int32)
        slots[rows, bags.NGRAM_ID], slots[rows, bags.ID] = (
            ids,
            self.lexicon_.feature_ids(words, ids),
        )
        slots[:, bags.COUNT] = 1
        slots[rows, bags.COUNT] = list(chain.from_iterable(map(Counter.values, counted)))
        slots[:, [bags.COARSE, bags.FINE]] = self.lexicon_.classes_[slots[:, bags.NGRAM_ID]]
        return Inputs(
            space=Orders(bags.bags(starts, slots, ngrams, versions, self.n_buckets_)),
            max_steps=lengths_of(inputs),
            state_size=COUNTS + 1 + widest,
            n_actions=max(widest, 1),
            n_shared=bags.N_DENSE + self.n_buckets_,
            max_features=bags.N_FIXED + 3 * widest,
        )


def _words(item: Any) -> list[str]:
    return list(item.elements() if isinstance(item, Counter) else item)


def _checked(index: int, item: Any) -> list[str]:
    if not isinstance(item, (list, tuple, set, frozenset, Counter)) and np.ndim(item) != 1:
        raise InputError(f"example {index}: expected a list of words, not {type(item).__name__}")
    words = _words(item)
    if len(words) > MAX_WORDS:
        raise InputError(f"example {index} has more than the limit of {MAX_WORDS:,} words")
    if set(map(type, words)) <= {str}:
        return words
    for word in words:
        if not isinstance(word, str):
            raise InputError(f"example {index}: a word must be text, not {word!r:.60}")
    return list(map(str, words))


def _sorted_bags(X: list[Any]) -> list[list[str]]:
    """All that is ever read of an input, so its order cannot leak."""
    return [sorted(_checked(index, x)) for index, x in enumerate(X)]


def _sentences(inputs: list[list[str]], Y: list[Any]) -> list[list[str]]:
    sentences = [_checked(index, y) for index, y in enumerate(Y)]
    for index, (bag, sentence) in enumerate(zip(inputs, sentences, strict=True)):
        if bag != sorted(sentence):
            raise InputError(f"example {index}: the output does not have the words of the input")
    return sentences


def _gold_actions(sentence: list[str]) -> Iterator[int]:
    actions = {word: action for action, word in enumerate(sorted(set(sentence)))}
    return map(actions.__getitem__, sentence)
