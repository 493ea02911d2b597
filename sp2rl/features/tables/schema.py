"""Which columns the training vectors had, and how later vectors map onto them."""

import copy
from collections import Counter
from dataclasses import field
from itertools import chain
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Ints, Longs, lengths_of, offsets, owners, ranges
from sp2rl.component import Component
from sp2rl.constraints import Between, Indices, OneOf, Shape
from sp2rl.errors import InputError
from sp2rl.features.dictionaries import BIAS
from sp2rl.features.hashing import hash_strings
from sp2rl.features.items import MAX_INDEX, Category, ItemBlock, Names, blocks
from sp2rl.features.labels import label_codes
from sp2rl.features.rows import NO_ROWS, Rows, known_only, matrix_rows
from sp2rl.features.table_cells import BOTH, CATEGORICAL, LARGEST_CELL, NUMERIC, as_numbers, kind_of
from sp2rl.features.tables.categories import (
    as_text,
    declared,
    mean_number,
    number_of,
    respelt,
    with_new,
    without_identifiers,
)
from sp2rl.features.tables.keys import Keys, check_some_known, nothing_shared
from sp2rl.features.text.tokens import named_rows
from sp2rl.features.vocabulary import Vocabulary, intern

COLUMNS, INDICES, DICTIONARIES = "columns", "SVMlight indices", "dictionaries"


class Schema(Component):
    """Turns feature vectors of any form into rows with ids below `n_ids`, and unrounded values.

    Columns are matched by name where both sides have names, and else by place. Unknown indices, keys
    and categories are ignored, but input with no known one is refused.

    Attributes
    ----------
    form_ : str
        What the training vectors were: `COLUMNS`, `INDICES` or `DICTIONARIES`.
    width_ : int
        The number of columns, indices or named features. The ids of categories follow theirs.
    names_ : list of str or None
        The names of the columns.
    text_columns_, categories_ : list
        The places of the columns of text, and the categories of each.
    means_ : list
        For each column of text that also gives a number, the number of a word in it; else None.
    exact_ : bool
        Whether categories are matched letter for letter, as in models from an earlier release.
    indices_ : ndarray
        For `INDICES` only: the indices in use, sorted.
    vocabulary_, keys_ : Vocabulary, Keys
        For `DICTIONARIES` only: the id of each named feature, and what each key holds.
    """

    optional_attributes: ClassVar[tuple[str, ...]] = ("indices_", "vocabulary_", "keys_")

    form_: Annotated[str, OneOf(COLUMNS, INDICES, DICTIONARIES)] = field(init=False)
    width_: Annotated[int, Between(0, MAX_INDEX + 1)] = field(init=False)
    names_: Annotated[list[str] | None, Shape("width_")] = field(init=False)
    text_columns_: Annotated[list[int], Indices("width_")] = field(init=False)
    categories_: Annotated[list[list[str]], Shape("text_columns_")] = field(init=False)
    means_: Annotated[list[float | None], Shape("text_columns_")] = field(init=False)
    exact_: bool = field(init=False)
    indices_: Annotated[Ints, Shape("width_")] = field(init=False)
    vocabulary_: Annotated[Vocabulary, Shape("width_")] = field(init=False)
    keys_: Keys = field(init=False)

    @property
    def n_ids(self) -> int:
        return self.width_ + sum(map(len, self.categories_))

    def prepare(self, items: list[Any], text_columns: Any = None) -> list[Rows]:
        """Learn the columns, and encode the items in parts that each fit the cache.

        `text_columns` are the names, places or keys that hold categories, whatever their cells are.
        """
        if not items:
            raise InputError("there are no feature vectors to train on")
        parts, texts = list(blocks(items)), declared(text_columns)
        self.form_, self.names_, self.exact_ = _form(parts[0]), None, False
        self.text_columns_, self.categories_, self.means_ = [], [], []
        if self.form_ == DICTIONARIES:
            self.vocabulary_, self.keys_ = Vocabulary(), Keys()
            self._learn_keys(parts, texts)
        elif texts and (self.form_ == INDICES or isinstance(parts[0].cells, Rows)):
            raise InputError("sparse vectors hold only numbers: leave text_columns unset")
        elif self.form_ == INDICES:
            self._learn_indices(parts, NO_ROWS.ids)
        else:
            self._learn_columns(parts, texts)
        return list(map(self._checked_rows, parts))

    def extend(self, items: list[Any], text_columns: Any = None) -> Longs:
        """Also learn the keys, indices and categories of `items`. Returns where the old ids went."""
        moves = np.arange(self.n_ids)
        parts = [part for part in blocks(items) if _form(part) == self.form_]
        self._check_no_new_column(parts)
        if self.form_ == DICTIONARIES:
            self.vocabulary_ = copy.deepcopy(self.vocabulary_)
            if hasattr(self, "keys_"):
                self.keys_ = copy.deepcopy(self.keys_)
            self._learn_keys(parts, declared(text_columns))
        elif self.form_ == INDICES:
            old = self.indices_
            self._learn_indices(parts, old)
            moves = np.searchsorted(self.indices_, old)
        elif self.text_columns_:
            sizes = lengths_of(self.categories_)
            self._learn_categories(parts, self.categories_)
            firsts = self.width_ + offsets(lengths_of(self.categories_))[:-1]
            moves[self.width_ :] = ranges(firsts, sizes)
        return moves

    def encode_parts(self, items: list[Any], strict: bool = True) -> list[Rows]:
        """`strict` refuses input that shares nothing with the training data."""
        parts = list(blocks(items))
        if strict:
            self._check_shared([part for part in parts if _form(part) == self.form_])
        return list(map(self._checked_rows, parts))

    def used_ids(self) -> Longs:
        """The ids that say something: not a column whose categories stand for it, nor a bias."""
        if self.form_ == DICTIONARIES:
            return np.flatnonzero(self.vocabulary_.keys_ != hash_strings([BIAS]))
        pairs = zip(self.text_columns_, self.means_, strict=True)
        return np.delete(np.arange(self.n_ids), [column for column, mean in pairs if mean is None])

    def has_gaps(self) -> bool:
        """Whether some SVMlight indices were unused, so that a column's place does not tell its index."""
        return self.form_ == INDICES and bool((np.diff(self.indices_) > 1).any())

    def is_consistent(self) -> bool:
        """Each form has the optional attribute that it reads, and dictionaries have no columns."""
        if self.form_ == DICTIONARIES:
            return hasattr(self, "vocabulary_") and not self.categories_
        return self.form_ == COLUMNS or hasattr(self, "indices_")

    def _learn_keys(self, parts: list[ItemBlock], text_keys: list[Any]) -> None:
        items = _dictionaries(parts)
        items = self.keys_.learn(items, text_keys) if hasattr(self, "keys_") else items
        named_rows([items], self.vocabulary_, grow=True, dtype=np.float64)
        self.width_ = len(self.vocabulary_)

    def _learn_indices(self, parts: list[ItemBlock], known: Ints) -> None:
        used = [part.names or part.cells.ids for part in parts if part.indexed]
        self.indices_ = np.unique(np.concatenate([known, *used])).astype(np.int32)
        self.width_ = len(self.indices_)

    def _learn_columns(self, parts: list[ItemBlock], texts: list[Any]) -> None:
        first = parts[0]
        self.width_ = first.width or 0
        if first.names and len(set(first.names)) == len(first.names):
            self.names_ = list(map(str, first.names))
        # A reader has applied text_columns already, and counted places among the file's columns.
        places = set() if first.typed else set(map(self._place_of, texts))
        if places or (isinstance(first.cells, np.ndarray) and first.cells.dtype == object):
            tables = list(map(self._arranged, parts))
            for column in range(self.width_):
                kind = CATEGORICAL if column in places else self._kind(tables, column, first.typed)
                if kind != NUMERIC:
                    mean = mean_number(self._counts(tables, column)) if kind == BOTH else None
                    self.text_columns_.append(column)
                    self.means_.append(mean)
        self._learn_categories(parts, [[]] * len(self.text_columns_))

    def _place_of(self, column: Any) -> int:
        if isinstance(column, str) and column.casefold() in map(str.casefold, self.names_ or ()):
            return places_of([column], tuple(self.names_ or ()))[0]
        if isinstance(column, int | np.integer) and -self.width_ <= column < self.width_:
            return int(column) % self.width_
        raise InputError(f"text_columns names {column!r}, which is none of {self.width_} columns")

    def _kind(self, tables: list[Array], column: int, typed: bool) -> str:
        """Whether a column is `NUMERIC`, `CATEGORICAL` or `BOTH`.

        The first cell that is not missing tells text from numbers.
        """
        cells = chain.from_iterable(table[:, column] for table in tables)
        filled = (cell for cell in cells if typed or str(cell) not in ("nan", "None", "<NA>"))
        first = next(filled, tables[0][0, column])
        if typed or isinstance(first, Category) or not isinstance(first, str):
            return CATEGORICAL if isinstance(first, str) else NUMERIC
        name = self.names_[column] if self.names_ else column
        return kind_of(self._counts(tables, column), self._title(column), name)

    def _counts(self, tables: list[Array], column: int) -> Counter[str]:
        return Counter(chain.from_iterable(self._texts(table[:, column]) for table in tables))

    def _texts(self, cells: Array) -> list[str]:
        text_of = str if self.exact_ else as_text
        return [cell if type(cell) is str else text_of(cell) for cell in cells.tolist()]

    def _learn_categories(self, parts: list[ItemBlock], known: list[list[str]]) -> None:
        """Add new categories to the `known` ones, but no identifiers unless this is the only column."""
        tables = [self._arranged(part) for part in parts] if self.text_columns_ else []
        self.categories_ = []
        for column, old in zip(self.text_columns_, known, strict=True):
            counts = self._counts(tables, column)
            found = without_identifiers(counts) if self.width_ > 1 else counts
            grown = old + sorted(set(found) - set(old)) if self.exact_ else with_new(old, found)
            self.categories_.append(grown)

    def _title(self, column: int) -> str:
        return f"column {self.names_[column]!r}" if self.names_ else f"column {column}"

    def _check_no_new_column(self, parts: list[ItemBlock]) -> None:
        for names in dict.fromkeys(part.names for part in parts):
            if self.names_ and names:
                new = set(range(len(names))).difference(places_of(self.names_, names))
                if new:
                    raise InputError(
                        f"the model has no column {names[min(new)]!r}, and cannot add one: "
                        "remove the column, or train a new model"
                    )

    def _check_shared(self, parts: list[ItemBlock]) -> None:
        if hasattr(self, "keys_"):
            self.keys_.check_shared(_dictionaries(parts))
        elif self.form_ == INDICES and self.width_:
            used = [np.array(part.names or part.cells.ids) for part in parts]
            used = [indices for indices in used if len(indices)]
            if used and all(_places_in(self.indices_, indices).max() < 0 for indices in used):
                raise nothing_shared("feature index", int(used[0][0]), self.indices_[:1].tolist())
        elif not self.exact_ and self.means_ and self.means_.count(None) == self.width_:
            tables = list(map(self._arranged, parts))
            columns = zip(self.text_columns_, self.categories_, strict=True)
            check_some_known([(self._counts(tables, column), known) for column, known in columns])

    def _checked_rows(self, block: ItemBlock) -> Rows:
        rows = self._rows(block)
        if not float(np.abs(rows.values).max(initial=0)) <= LARGEST_CELL:
            place = np.argmin(np.abs(rows.values) <= np.float64(LARGEST_CELL))
            column = f", {self._title(rows.ids[place])}," if self.form_ == COLUMNS else ""
            raise InputError(
                f"feature row {block.first + owners(rows.starts)[place]}{column} "
                f"{'is' if column else 'holds a value that is'} NaN, missing or infinite: "
                "fill it in or remove the row"
            )
        return rows

    def _rows(self, block: ItemBlock) -> Rows:
        form = _form(block)
        if form == self.form_ == DICTIONARIES:
            items = self.keys_.read(block.cells) if hasattr(self, "keys_") else block.cells
            rows = named_rows([items], self.vocabulary_, grow=False, dtype=np.float64)
            return rows if len(rows.values) else rows._replace(values=np.ones(len(rows.ids), "f4"))
        if form == self.form_ == INDICES:
            return self._indexed_rows(block)
        if DICTIONARIES in (form, self.form_) or block.width is None or self.has_gaps():
            raise InputError(
                f"the model was trained on {self.form_}, but these features are {form}"
            )
        if isinstance(block.cells, Rows) and not self.text_columns_:
            return self._sparse_rows(block)
        table = self._arranged(block)
        return self._with_categories(table) if self.text_columns_ else _numbers(table)

    def _indexed_rows(self, block: ItemBlock) -> Rows:
        if block.names:
            rows = _numbers(block.cells)
            return renumbered(rows, _places_in(self.indices_, np.array(block.names))[rows.ids])
        return renumbered(block.cells, _places_in(self.indices_, block.cells.ids))

    def _sparse_rows(self, block: ItemBlock) -> Rows:
        order = self._order(block)
        if order is None:
            return block.cells
        places = np.full(block.width or 0, -1, np.int32)
        places[order] = np.arange(self.width_)
        return renumbered(block.cells, places[block.cells.ids])

    def _arranged(self, block: ItemBlock) -> Array:
        if not isinstance(block.cells, np.ndarray):
            raise InputError("the model has columns of text, so it takes plain rows of cells")
        order = self._order(block)
        return block.cells if order is None else block.cells[:, order]

    def _order(self, block: ItemBlock) -> list[int] | None:
        """Where the block has each of the model's columns; None if they are in place."""
        if self.names_ and block.names and not block.indexed and list(block.names) != self.names_:
            return places_of(self.names_, block.names)
        if block.width != self.width_:
            raise InputError(
                f"feature row {block.first} has {block.width} features, but {self.width_} are expected"
            )
        return None

    def _with_categories(self, table: Array) -> Rows:
        """A cell of text becomes a 1 under its category's id. Those follow the columns' ids."""
        numbers, first_id = table.astype(object), self.width_
        found = np.empty((len(table), len(self.text_columns_)), np.int32)
        for place, column in enumerate(self.text_columns_):
            known, mean = self.categories_[place], self.means_[place]
            texts, cells = intern(self._texts(table[:, column]))
            meant = {} if self.exact_ else respelt(texts, known)
            codes = label_codes([meant.get(text, text) for text in texts], known)
            found[:, place], numbers[:, column] = (
                np.where(codes < 0, -1, first_id + codes)[cells],
                0,
            )
            if mean is not None:
                pairs, title = zip(texts, codes >= 0, strict=True), self._title(column)
                numbers[:, column] = np.array([number_of(*pair, mean, title) for pair in pairs])[
                    cells
                ]
            first_id += len(known)
        ids = np.hstack([np.tile(np.arange(self.width_, dtype=np.int32), (len(table), 1)), found])
        values = np.hstack([as_numbers(numbers), np.ones(found.shape)])
        kept = (ids >= 0) & (values != 0)
        return Rows(offsets(kept.sum(axis=1)), ids[kept], values[kept])


def places_of(wanted: list[str], names: Names) -> list[int]:
    """Where each wanted name is. Letter case and outer spaces count only if they must."""
    exact = {name: place for place, name in enumerate(names)}
    loose = {str(name).strip().casefold(): place for name, place in exact.items()}
    places = [exact.get(name, loose.get(name.strip().casefold(), -1)) for name in wanted]
    if -1 in places:
        if names and max(places) < 0:
            raise nothing_shared("column", names[0], wanted)
        raise InputError(f"the model's column {wanted[places.index(-1)]!r} is missing")
    return places


def _form(block: ItemBlock) -> str:
    if isinstance(block.cells, list):
        return DICTIONARIES
    return INDICES if block.indexed else COLUMNS


def _dictionaries(parts: list[ItemBlock]) -> list[Any]:
    return [item for part in parts if _form(part) == DICTIONARIES for item in part.cells]


def _numbers(table: Array) -> Rows:
    if table.dtype.kind in "biu" and table.itemsize <= 2:  # Such as images: the quick way is exact.
        return matrix_rows(table)
    values = as_numbers(table)
    kept = values != 0
    places, width = np.flatnonzero(kept), table.shape[1]
    starts = np.searchsorted(places, np.arange(len(table) + 1) * width)
    ids = np.tile(np.arange(width, dtype=np.int32), len(table))
    return Rows(starts, ids[places], values.ravel()[places])


def _places_in(known: Ints, indices: Array) -> Ints:
    places = np.searchsorted(known, indices).astype(np.int32)
    places[np.append(known, -1)[places] != indices] = -1
    return places


def renumbered(rows: Rows, ids: Ints) -> Rows:
    """The rows with new `ids`, and without the entries whose new id is negative."""
    return known_only(Rows(offsets(np.diff(rows.starts)), ids, rows.values.copy()))
