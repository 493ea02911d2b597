"""Features of the decisions before a token, which are hashed during the search."""

import numpy as np

from sp2rl.arrays import Array, Ints, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.compiling.simd import prefetch
from sp2rl.features.hashing import bucket, mix
from sp2rl.features.rows import ALL_ONES, Rows
from sp2rl.features.text.windows import conjunctions, hash_corpus, token_keys


class History(Record):
    """The templates that read earlier decisions, ready to be hashed for any state.

    They read a state's *memory*: the type of the last finished span, then the earlier tags, latest
    first. What they read of words was hashed before the search, into `keys`.

    Attributes
    ----------
    keys
        The hash of each group of word atoms at each token: (tokens, groups). Group 0 is empty.
    here, at_span
        For each template, the group that it reads at the current token, and at the open span's first.
    factors
        (templates, items of the memory): an odd multiplier for an item that is read, and else 0.
    first_id, size
        The range of feature ids that the templates are hashed into.
    reads_span, reads_last_span
        Whether any template reads the open span's first token, and the last finished span.
    """

    keys: Longs
    here: Longs
    at_span: Longs
    factors: Array
    first_id: int
    size: int
    reads_span: bool
    reads_last_span: bool

    def sees_tags_alone(self) -> bool:
        """Whether the features depend on nothing but earlier tags, as those of a Markov chain do."""
        return not (self.reads_span or self.reads_last_span or self.here.any())

    def prefetch(self, token: int) -> None:
        width = self.keys.shape[1]
        prefetch(self.keys, token * width)
        prefetch(self.keys, (token + 1) * width - 1)

    def feature(self, template: int, token: int, span_token: int, memory: Array) -> int:
        """The id of a template's feature at `token`, when the open span began at `span_token`."""
        # Unsigned indices spare numba's check for negative ones.
        here = self.keys[np.uint64(token), np.uint64(self.here[template])]
        at_span = self.keys[np.uint64(span_token), np.uint64(self.at_span[template])]
        key = np.uint64(here) + np.uint64(at_span) * np.uint64(3)
        for place in range(self.factors.shape[1]):
            if self.factors[template, place]:  # Also keeps LLVM from vectorising three items.
                key += self.factors[template, place] * np.uint64(memory[place])
        return self.first_id + bucket(mix(template, key), self.size)


def tag_features(history: History, tags: Longs) -> Rows:
    """The features after each row of `tags`, (states, earlier tags), which has the latest first.

    `history` must see tags alone.
    """
    memories = np.pad(tags, ((0, 0), (1, 0)))
    ids = np.empty((len(tags), len(history.here)), np.int32)
    constant = token_keys(hash_corpus([], np.arange(2), [], None), conjunctions([()], []))
    _fill_tag_features(history._replace(keys=constant), memories, ids)
    return Rows(np.arange(len(tags) + 1) * ids.shape[1], ids.ravel(), ALL_ONES)


@kernel
def _fill_tag_features(history: History, memories: Longs, ids: Ints) -> None:
    for node in range(len(ids)):
        for template in range(ids.shape[1]):
            ids[node, template] = history.feature(template, 0, 0, memories[node])
