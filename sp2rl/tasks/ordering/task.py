"""Word ordering: put a bag of words in order."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import field
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Ints, Longs, lengths_of, offsets
from sp2rl.constraints import Between
from sp2rl.data.formats import lines
from sp2rl.data.text import TextFile
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.ordering import samples
from sp2rl.tasks.ordering.bleu import corpus_bleu
from sp2rl.tasks.ordering.features import encode_bags
from sp2rl.tasks.ordering.judge import order_loss
from sp2rl.tasks.ordering.lexicon import Lexicon
from sp2rl.tasks.ordering.ngrams import NGrams
from sp2rl.tasks.ordering.space import search_inputs
from sp2rl.tasks.ordering.words import MAX_WORDS, gold_sentences, sorted_bags, words_of

_BUCKETS_PER_WORD, _MOST_BUCKETS = 8, 1 << 24


class WordOrdering(NamedLossTask):
    """Word ordering: put a bag of words in order.

    An input is a list of words, whose order makes no difference. Its output is the sentence.

    Parameters
    ----------
    loss : str or callable, default="bleu"
        `bleu` (1 − smoothed sentence BLEU), `hamming` (the share of places with a wrong word),
        `zero_one` (1 for any mistake), or a function of (gold words, predicted words).

    Attributes
    ----------
    lexicon_ : Lexicon
        The ids, classes and n-grams of the words in the training sentences.
    n_buckets_ : int
        How many weights the hashed features share.
    """

    losses: ClassVar[tuple[str, ...]] = ("bleu", "hamming", "zero_one")
    formats: ClassVar[tuple[str, ...]] = ("lines",)

    loss: str | Callable[[Any, Any], float] = "bleu"
    lexicon_: Lexicon = field(init=False)
    n_buckets_: Annotated[int, Between(1, _MOST_BUCKETS)] = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        sentences = gold_sentences(X, Y)
        self.lexicon_ = Lexicon().fit(sentences)
        self.n_buckets_ = min(_BUCKETS_PER_WORD * (sum(map(len, sentences)) + 1000), _MOST_BUCKETS)
        return self._held_out(sentences)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """New words get features of their own. The n-grams stay those that the weights expect."""
        sentences = gold_sentences(X, Y)
        self.lexicon_ = self.lexicon_.extended(sentences)
        return self._held_out(sentences), Growth()

    def encode_with_gold(self, X: list[Any], Y: list[Any]) -> Inputs:
        return self._held_out(gold_sentences(X, Y))

    def encode(self, X: list[Any]) -> Inputs:
        return self._inputs(sorted_bags(X), self.lexicon_.ngrams_, np.zeros(len(X), np.int64))

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        return order_loss(self.loss, gold_sentences(X, Y))

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """Each bag's distinct words in the order of their actions, with their counts as vectors."""
        bags = list(map(Counter, sorted_bags(X)))
        counts = [count for bag in bags for count in bag.values()]
        return Items(
            starts=offsets(lengths_of(bags)),
            words=[word for bag in bags for word in bag],
            vectors=np.array(counts, np.float32)[:, None],
            ordered=False,
        )

    def output(self, x: Any, actions: Ints) -> Any:
        return list(map(sorted(set(words_of(x))).__getitem__, np.asarray(actions, int).tolist()))

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions)
        golds = list(map(words_of, Y))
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
        return samples.sentences(split)

    def as_observed(self, x: Any) -> Any:
        """The distinct words in the order of their actions, and then their further copies."""
        counts = Counter(sorted(words_of(x)))
        words = [*counts, *(counts - Counter(counts.keys())).elements()]
        return np.array(words) if isinstance(x, np.ndarray) else type(x)(words)

    def describe(self, x: Any, actions: Ints) -> str:
        """The words so far, then those in the bag with their actions."""
        placed = self.output(x, actions)
        left = Counter(words_of(x)) - Counter(placed)
        choices = (
            f"{action}: {word}" + (f" ×{left[word]}" if left[word] > 1 else "")
            for action, word in enumerate(sorted(set(words_of(x))))
            if left[word]
        )
        return f"{' '.join(placed)}\nbag: {'  '.join(choices)}"

    def _held_out(self, sentences: list[list[str]]) -> Inputs:
        """Encode gold sentences, each with n-grams that have not counted it."""
        return self._inputs(list(map(sorted, sentences)), *self.lexicon_.held_out(sentences))

    def _inputs(self, inputs: list[list[str]], ngrams: NGrams, versions: Longs) -> Inputs:
        bags = encode_bags(inputs, self.lexicon_, ngrams, versions, self.n_buckets_)
        return search_inputs(bags, lengths_of(inputs))
