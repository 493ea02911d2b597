"""Check what a task's `network_items` returns for each input, and join it into `Items`."""

from collections.abc import Mapping
from itertools import chain
from typing import Annotated, Any, Self

import numpy as np

from sp2rl.arrays import offsets
from sp2rl.component import Component
from sp2rl.constraints import AtLeast, Between
from sp2rl.errors import InputError, TaskError
from sp2rl.features.named_values import name_of
from sp2rl.search.items import Items, dense_if_narrow
from sp2rl.search.python.methods import TaskMethods

_PER_ITEM = ("words", "symbols", "vectors", "images")
_MOST_COLUMNS = 1 << 16


class ItemForm(Component):
    """What each item of a task has. It is learned in training, so that all batches are alike.

    Parameters
    ----------
    parts : list of str
        Which of `words`, `symbols`, `vectors`, `images` and `width` are given.
    n_columns : int
        The number of symbols of an item.
    shape : list of int
        The shape of an item's vector or image, or [] if it has none.
    ordered : bool
        As in `Items`.
    """

    parts: list[str]
    n_columns: Annotated[int, Between(0, _MOST_COLUMNS)]
    shape: Annotated[list[int], AtLeast(0)]
    ordered: bool

    @classmethod
    def learned(cls, task: TaskMethods, X: list[Any]) -> Self:
        """The form of the first input that has any items."""
        items = next(filter(None, (_items_of(task, x) for x in X)), None)
        if items is None:
            raise TaskError("network_items() gives no item for any training input")
        return cls._of(items)

    def joined(self, task: TaskMethods, X: list[Any]) -> Items:
        """The items of all these inputs."""
        each = [_items_of(task, x) for x in X]
        for example, items in enumerate(each):
            if items and self._of(items).get_params() != self.get_params():
                raise InputError(
                    f"example {example}: its items have {self._of(items)._in_words()}, but those "
                    f"of the first training input have {self._in_words()}"
                )
        filled, parts = list(filter(None, each)), self.parts
        words = list(chain.from_iterable(items.words or () for items in filled))
        widths = [1 if items is None or items.widths is None else items.widths[0] for items in each]
        return Items(
            starts=offsets([items.starts[-1] if items else 0 for items in each]),
            words=words if "words" in parts else None,
            symbols=[
                list(chain.from_iterable(items.symbols[column] for items in filled))
                for column in range(self.n_columns)
            ],
            vectors=self._stacked([own.vectors for own in filled]) if "vectors" in parts else None,
            images=self._stacked([own.images for own in filled]) if "images" in parts else None,
            widths=np.array(widths, np.int64) if "width" in parts else None,
            ordered=self.ordered,
        )

    @classmethod
    def _of(cls, items: Items) -> Self:
        given = (items.words, items.symbols or None, items.vectors, items.images, items.widths)
        names = zip((*_PER_ITEM, "width"), given, strict=True)
        numbers = items.vectors if items.images is None else items.images
        return cls(
            parts=[name for name, part in names if part is not None],
            n_columns=len(items.symbols),
            shape=[] if numbers is None else list(map(int, numbers.shape[1:])),
            ordered=items.ordered,
        )

    def _stacked(self, tables: list[Any]) -> Any:
        if not any(hasattr(table, "tocsr") for table in tables):
            return np.concatenate([np.empty((0, *self.shape), np.float32), *tables])
        from scipy import sparse

        return dense_if_narrow(sparse.vstack(list(map(sparse.csr_array, tables))))

    def _in_words(self) -> str:
        numbers = f" of {' × '.join(map(str, self.shape))} numbers"
        sizes = {
            "symbols": f" in {self.n_columns} column(s)",
            "vectors": numbers,
            "images": numbers,
        }
        parts = ", ".join(part + sizes.get(part, "") for part in self.parts)
        return parts if self.ordered else f"{parts}, unordered"


def _items_of(task: TaskMethods, x: Any) -> Items | None:
    """The items of one input, or None if it has none."""
    given = task.network_items(x)
    try:
        return _as_items(given)
    except (TaskError, TypeError, ValueError) as error:
        raise TaskError(f"bad items for the input {x!r:.200}: {error}") from None


def _as_items(given: Any) -> Items | None:
    keys = (*_PER_ITEM, "width", "ordered")
    if not isinstance(given, Mapping) or given.keys() - keys or given.keys().isdisjoint(_PER_ITEM):
        raise TaskError(
            f"network_items() must return a dictionary with some of the keys {', '.join(keys)}, "
            f"such as {{'words': x}}, not {given!r:.80}"
        )
    sizes = {key: _length(given[key]) for key in _PER_ITEM if key in given}
    size, width = max(sizes.values()), given.get("width")
    if min(sizes.values()) < size:
        raise TaskError(f"each part needs an entry per item, but their lengths are {sizes}")
    if not size:
        return None
    if isinstance(given.get("words"), str):
        raise TaskError("words must be a list of texts; give the letters of a text as symbols")
    if width is not None and (not isinstance(width, int | np.integer) or width < 1 or size % width):
        raise TaskError(f"{size} pixels do not fill rows of the width {width!r}")
    return Items(
        starts=np.array([0, size]),
        words=list(map(str, given["words"])) if "words" in given else None,
        symbols=_columns(given.get("symbols", ())),
        vectors=_numbers(given["vectors"], 2) if "vectors" in given else None,
        images=_numbers(given["images"], 4) if "images" in given else None,
        widths=None if width is None else np.array([width], np.int64),
        ordered=bool(given.get("ordered", True)),
    )


def _length(part: Any) -> int:
    return part.shape[0] if hasattr(part, "tocsr") else len(part)


def _columns(symbols: Any) -> list[list[str]]:
    """Each item has one symbol, or a tuple of them."""
    entries = symbols.tolist() if isinstance(symbols, np.ndarray) else symbols
    rows = [entry if isinstance(entry, tuple | list) else (entry,) for entry in entries]
    if len(set(map(len, rows))) > 1:
        raise TaskError("each item needs equally many symbols")
    return [list(map(name_of, column)) for column in zip(*rows, strict=True)]


def _numbers(table: Any, n_axes: int) -> Any:
    """Vectors or images in float32. A vector of one number, or an only channel, may lack its axis."""
    is_sparse = hasattr(table, "tocsr")
    with np.errstate(over="ignore"):
        table = table.tocsr().astype(np.float32) if is_sparse else np.asarray(table, np.float32)
    if not np.isfinite(table.data if is_sparse else table).all():
        raise TaskError("an item holds NaN, infinity or a number too large for float32")
    return table[:, None] if table.ndim == n_axes - 1 else table
