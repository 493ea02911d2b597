"""Cut words into a pretrained model's pieces, and examples into windows that the model can read."""

from typing import Any, NamedTuple, Self

import numpy as np

from sp2rl.arrays import Longs, lengths_of, offsets, owners, ranges
from sp2rl.search.item_codes import ItemCodes

_MOST_PIECES = 24
"""The rest of a longer word, such as a web address, says little and would crowd out its context."""


class WordPieces(NamedTuple):
    """Distinct word `i` has `ids[starts[i]:starts[i + 1]]`, and at least one."""

    starts: Longs
    ids: Longs


class PieceWindows(NamedTuple):
    """Rows of pieces for the model, special ones included.

    Attributes
    ----------
    ids, mask : arrays of shape (windows, longest)
    items : array of shape (windows, longest)
        The item that each piece belongs to, or -1.
    firsts : array of shape (items,)
        The flat place of each item's first piece, in the window where it has the most context.
    """

    ids: Longs
    mask: Longs
    items: Longs
    firsts: Longs


class PieceCutter:
    """A tokenizer, from its JSON `description`, for a model that reads `window` pieces at once."""

    def __init__(self, description: str, window: int, unknown: int) -> None:
        from tokenizers import Tokenizer

        self._tokenizer, self._unknown = Tokenizer.from_str(description), unknown
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A word such as "[SEP]" stays text.
        sample = self._tokenizer.encode(["a"], is_pretokenized=True)
        of_word = [place for place, word in enumerate(sample.word_ids) if word is not None]
        self._before, self._after = sample.ids[: of_word[0]], sample.ids[of_word[-1] + 1 :]
        self._room = window - len(self._before) - len(self._after)
        self._arguments = description, window, unknown

    def __reduce__(self) -> Any:
        return type(self), self._arguments

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def pieces(self, codes: ItemCodes) -> WordPieces:
        """Each distinct word is cut once."""
        if self not in codes.derived:
            # A lone surrogate, as broken text has them, is no text to the tokenizer.
            words = [[word.encode(errors="replace").decode()] for word in codes.distinct]
            cut = self._tokenizer.encode_batch_fast(
                words, is_pretokenized=True, add_special_tokens=False
            )
            lists = [each.ids[:_MOST_PIECES] or [self._unknown] for each in cut]
            ids = np.array([piece for pieces in lists for piece in pieces], np.int64)
            codes.derived[self] = WordPieces(offsets(lengths_of(lists)), ids)
        return codes.derived[self]

    def sizes(self, codes: ItemCodes) -> Longs:
        """How many pieces each example has."""
        counts = np.diff(self.pieces(codes).starts)[codes.places]
        return np.diff(offsets(counts)[codes.items.starts]) + len(self._before) + len(self._after)

    def windows(self, codes: ItemCodes, numbers: Longs, lengths: Longs) -> PieceWindows:
        """For the items `numbers` of examples of these `lengths`. A long one gets windows that overlap."""
        pieces, words, room = self.pieces(codes), codes.places[numbers], self._room
        counts = pieces.starts[words + 1] - pieces.starts[words]
        stream, word_starts = pieces.ids[ranges(pieces.starts[words], counts)], offsets(counts)
        bounds = word_starts[offsets(lengths)]
        totals, stride = np.diff(bounds), max(3 * room // 4, 1)

        n_windows = 1 + -(-np.maximum(totals - room, 0) // stride)
        examples, ranks = owners(offsets(n_windows)), ranges(np.zeros_like(lengths), n_windows)
        sizes = np.minimum(totals, room)[examples]
        begins = bounds[examples] + np.minimum(ranks * stride, totals[examples] - sizes)

        n_before, n_after = len(self._before), len(self._after)
        ids = np.zeros((len(sizes), n_before + sizes.max() + n_after), np.int64)
        items, sources = np.full_like(ids, -1), ranges(begins, sizes)
        cells = owners(offsets(sizes)), ranges(np.full_like(sizes, n_before), sizes)
        ids[cells], items[cells] = stream[sources], owners(word_starts)[sources]
        ids[:, :n_before] = self._before
        for place, special in enumerate(self._after):
            ids[np.arange(len(sizes)), n_before + sizes + place] = special
        mask = np.arange(ids.shape[1]) < (n_before + sizes + n_after)[:, None]

        own = owners(offsets(lengths))
        central = (word_starts[:-1] - bounds[own] - (room - stride) // 2) // stride
        chosen = offsets(n_windows)[own] + central.clip(0, n_windows[own] - 1)
        firsts = chosen * ids.shape[1] + n_before + word_starts[:-1] - begins[chosen]
        return PieceWindows(ids, mask.astype(np.int64), items, firsts)
