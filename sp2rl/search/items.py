"""What a network sees of a task: the items of an input, and which of them a state is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sp2rl.arrays import Floats, Ints, Longs
from sp2rl.errors import TaskError

WORDS, SYMBOLS, VECTORS, IMAGES, PIXELS = "words", "symbols", "vectors", "images", "pixels"
_WIDEST_DENSE = 4096


@dataclass(frozen=True, kw_only=True)
class Items:
    """The parts that some inputs consist of: tokens, letters, frames, documents or pixels.

    Items are numbered through all the examples. Each has what one or more of `words`, `symbols`,
    `vectors` and `images` give it.

    Parameters
    ----------
    starts : array of shape (examples + 1,)
        Example `i` has the items from `starts[i]` up to `starts[i + 1]`.
    words : list of str, optional
        Each item's text. A network may read its letters.
    symbols : list of lists of str, default=()
        Columns of categories, such as parts of speech or the letters of a word. Each has an entry
        per item.
    vectors : array or SciPy CSR array of shape (items, dimensions), optional
        Finite numbers, on any scale.
    images : array of shape (items, channels, height, width), optional
        A small picture for each item. Such items have nothing else.
    widths : array of shape (examples,), optional
        If given, each example is a picture, and its items are the pixels, in rows of this many.
    ordered : bool, default=True
        False if the order of an example's items means nothing, as with a query's documents.
    """

    starts: Longs
    words: Sequence[str] | None = None
    symbols: Sequence[Sequence[str]] = ()
    vectors: Any = None
    images: Floats | None = None
    widths: Longs | None = None
    ordered: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "starts", np.asarray(self.starts, np.int64))
        texts = [*([] if self.words is None else [self.words]), *self.symbols]
        tables = [table for table in (self.vectors, self.images) if table is not None]
        sizes = {*map(len, texts), *(table.shape[0] for table in tables)}
        if sizes != {self.starts[-1]}:
            raise TaskError(
                f"Items needs words, symbols, vectors or images, with an entry for each of its "
                f"{self.starts[-1]} items"
            )
        if self.vectors is not None and self.vectors.ndim != 2:
            raise TaskError("Items.vectors must have the shape (items, dimensions)")
        if self.images is not None and (self.images.ndim != 4 or len(texts) + len(tables) > 1):
            raise TaskError(
                "Items.images must have the shape (items, channels, height, width), and stand alone"
            )

    @property
    def kind(self) -> str:
        """Which built-in encoder suits them."""
        if self.widths is not None:
            return PIXELS
        if self.words is not None:
            return WORDS
        if self.images is not None:
            return IMAGES
        return VECTORS if self.vectors is not None else SYMBOLS


def dense_if_narrow(matrix: Any) -> Any:
    """A SciPy matrix as `Items.vectors`. Only its width decides, so that all examples fare alike."""
    return matrix.toarray() if is_narrow(matrix.shape[1]) else matrix.tocsr()


def is_narrow(n_dimensions: int) -> bool:
    return n_dimensions <= _WIDEST_DENSE


@dataclass(frozen=True, kw_only=True)
class FocusLayout:
    """The sizes of what `Space.focus`, `symbols`, `action_focus` and `action_symbol` give.

    They may depend on the training data, but not on the examples that are encoded.

    Parameters
    ----------
    places : int
        How many items a state's focus has.
    symbols : tuple of int, default=()
        For each of a state's symbols, how many values it can have.
    action_places : int, default=0
        How many items an action's focus has. Tasks that choose among candidates need one.
    action_symbols : int, optional
        How many values `action_symbol` can have. By default the number of actions.
    node_symbols : array of shape (nodes, symbols), optional
        For a `Chain` on which the focus of row `i` is item `i`: the symbols of each node. A network
        is then decoded on the trellis.
    """

    places: int
    symbols: tuple[int, ...] = ()
    action_places: int = 0
    action_symbols: int | None = None
    node_symbols: Ints | None = None


NO_FOCUS = FocusLayout(places=0)
