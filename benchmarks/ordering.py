"""Word ordering on Multi30k's English captions, beside a bigram language model with the same beam."""

import heapq
import math
from collections import Counter
from functools import cache
from itertools import pairwise

import sacrebleu
from harness import Page, data_folder, timed
from whole_runs import METHOD, find, predict, train

from sp2rl.tasks import WordOrdering

BEAMS = (1, 8, 64)
EDGE, DISCOUNT = " ", 0.75


class Bigrams:
    """Interpolated Kneser-Ney. It shares no code with sp2rl's own language model."""

    def __init__(self, sentences):
        self.pairs = Counter(pair for words in sentences for pair in pairwise([EDGE, *words, EDGE]))
        self.counts = Counter(first for first, _ in self.pairs.elements())
        self.followers = Counter(first for first, _ in self.pairs)
        self.leaders = Counter(second for _, second in self.pairs)
        self.n_words = self.counts.total() + len(self.counts)
        self.log_chance = cache(self._log_chance)

    def _log_chance(self, first, second):
        chance = (self.leaders[second] + 0.5) / (len(self.pairs) + 0.5 * (len(self.leaders) + 1))
        if self.counts[first]:
            own = max(self.pairs[first, second] - DISCOUNT, 0)
            chance = (own + DISCOUNT * self.followers[first] * chance) / self.counts[first]
        return math.log(chance)

    def order(self, bag, width, looks_ahead):
        """Beam search that merges equal states. Looking ahead adds the unused words' unigram scores."""
        alone = {w: looks_ahead * math.log((self.counts[w] + 1) / self.n_words) for w in bag}
        beam = [(0.0, (EDGE,), tuple(sorted(bag)))]
        for _ in bag:
            best = {}
            for score, words, left in beam:
                for word in dict.fromkeys(left):
                    place = left.index(word)
                    rest = left[:place] + left[place + 1 :]
                    total = score + self.log_chance(words[-1], word) - alone[word]
                    total += 0 if rest else self.log_chance(word, EDGE)
                    if total > best.get((word, rest), (-math.inf,))[0]:
                        best[word, rest] = total, (*words, word), rest
            beam = heapq.nlargest(width, best.values())
        return beam[0][1][1:]


def bleu(Y, predictions):
    outputs, golds = list(map(" ".join, predictions)), list(map(" ".join, Y))
    return sacrebleu.corpus_bleu(outputs, [golds], tokenize="none", force=True).score


def rows(folder):
    file, task = find(folder, "train.lc.norm.tok.en"), WordOrdering()
    X, Y = task.read(find(folder, "test_2016_flickr.lc.norm.tok.en"))
    seconds, bigrams = timed(lambda: Bigrams(task.read(file)[1]))
    for name, looks_ahead in (("bigram model", False), ("bigram model, looking ahead", True)):
        scores = {
            f"BLEU, beam {beam}": bleu(Y, [bigrams.order(bag, beam, looks_ahead) for bag in X])
            for beam in BEAMS
        }
        yield {"model": name, **scores, "training, s": seconds}
    model, cost = train("ordering", file)
    scores = {f"BLEU, beam {beam}": bleu(Y, model.predict(X, beam=beam)) for beam in BEAMS}
    speed = sum(map(len, X)) / predict(model, X, 1)[1]
    yield {"model": "cpi", **scores, **cost, "words/s, beam 1": speed}


if __name__ == "__main__":
    Page("Word ordering", ["sacrebleu"]).table(
        "Multi30k English, 2016 test split",
        "Corpus BLEU by sacreBLEU, on the tokens as they are. The bigram model is Kneser-Ney's; "
        f"looking ahead, its beam also counts the unigram scores of the unused words. {METHOD}",
        list(rows(data_folder() / "multi30k")),
    )
