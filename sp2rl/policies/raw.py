"""Raw observations: an example's items, the focus and symbols of a state, and the actions so far."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from sp2rl.arrays import Array, Ints, Longs, owners, ranges
from sp2rl.compiling import Record, jitable
from sp2rl.errors import InputError, TaskError
from sp2rl.policies.blocks import LARGEST
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import Space, State, gives
from sp2rl.search.focus import FocusTable, new_focus_table
from sp2rl.search.item_codes import LETTERS, ItemCodes, ItemVocabulary
from sp2rl.search.items import PIXELS, FocusLayout, Items

Parts = dict[str, Array]


class RawSpace(spaces.Dict):
    """The space of raw observations. `ordered` says whether neighbouring items are related."""

    ordered = True


@dataclass(frozen=True, eq=False, kw_only=True)
class RawLayout:
    """What environments must share for their raw observations to mean the same.

    `max_nonzeros` is the room for one item's sparse vector, or 0 if the items have none.
    `describes_actions` says whether actions have a focus and a symbol of their own.
    """

    vocabulary: ItemVocabulary
    focus: FocusLayout
    ordered: bool
    describes_actions: bool
    max_items: int
    max_path_length: int
    max_nonzeros: int

    @classmethod
    def learned_from(cls, batch: SearchBatch, max_items: int | None) -> Self:
        """Paths get room in proportion to the items, so that `max_items` alone is usually enough."""
        items, inputs = _items_of(batch), batch.inputs
        most = max(_longest(items.starts), 1)
        max_items = max_items or with_room(most)
        steps = math.ceil(max(int(inputs.max_steps.max()), 1) * max(max_items / most, 1))
        sparse = hasattr(items.vectors, "tocsr")
        return cls(
            vocabulary=ItemVocabulary().fit(items),
            focus=inputs.focus,
            ordered=items.ordered,
            describes_actions=bool(inputs.focus.action_places)
            or gives(inputs.space, "action_symbol"),
            max_items=int(max_items),
            # A training episode may sort only the first few items, and a prediction all of them.
            max_path_length=max(steps, int(max_items) * inputs.sorts_items),
            max_nonzeros=with_room(_longest(items.vectors.tocsr().indptr) or 1) if sparse else 0,
        )

    def resized(
        self, max_items: int | None, max_path_length: int | None, max_nonzeros: int | None
    ) -> Self:
        """With other sizes, where they are given."""
        if max_nonzeros and not self.max_nonzeros:
            raise InputError(
                "observation_size is the room for a sparse vector in a raw observation, "
                "and these items have none: leave it out"
            )
        if (max_items, max_path_length, max_nonzeros) == (None, None, None):
            return self
        growth = max((max_items or 0) / self.max_items, 1)
        return replace(
            self,
            max_items=int(max_items or self.max_items),
            max_path_length=int(max_path_length or math.ceil(self.max_path_length * growth)),
            max_nonzeros=int(max_nonzeros or self.max_nonzeros),
        )

    @property
    def numbers_key(self) -> str:
        """The key of the items' vectors or images."""
        return "vectors" if self.vocabulary.id_sizes else "items"

    def space(self, n_actions: int) -> RawSpace:
        space = RawSpace({key: _box(*bounds) for key, bounds in self._bounds(n_actions).items()})
        space.ordered = self.ordered
        return space

    def size(self, n_actions: int) -> int:
        """How many numbers an observation has."""
        return sum(math.prod(shape) for _, _, shape, _ in self._bounds(n_actions).values())

    def new_item_parts(self, count: int) -> Parts:
        bounds = self._item_bounds().items()
        return {key: np.zeros((count, *shape), kind) for key, (_, _, shape, kind) in bounds}

    def _item_bounds(self) -> dict[str, tuple[Any, ...]]:
        """For each part that an episode does not change: its low, high, shape and type."""
        known, count = self.vocabulary, self.max_items
        parts: dict[str, tuple[Any, ...]] = {"n_items": (0, count, (1,), np.int32)}
        if sizes := known.id_sizes:
            parts["items"] = 0, np.array(sizes) - 1, (count, len(sizes)), np.int32
        if known.words_ is not None:
            parts["letters"] = 0, known.n_letters - 1, (count, LETTERS), np.int16
        if known.shape_:
            shape = (count, self.max_nonzeros) if self.max_nonzeros else (count, *known.shape_)
            parts[self.numbers_key] = -LARGEST, LARGEST, shape, np.float32
        if self.max_nonzeros:
            parts["columns"] = 0, max(known.shape_[0] - 1, 1), shape, np.int32
        if known.kind_ == PIXELS:
            parts["width"] = 0, count, (1,), np.int32
        return parts

    def _bounds(self, n_actions: int) -> dict[str, tuple[Any, ...]]:
        focus, last = self.focus, self.max_items - 1
        symbols = np.array(focus.symbols or [1])
        parts = self._item_bounds() | {
            "focus": (-1, last, (focus.places or 1,), np.int32),
            "symbols": (-1, symbols - 1, symbols.shape, np.int32),
            "actions": (-1, n_actions - 1, (self.max_path_length,), np.int32),
        }
        if focus.action_places:
            parts["action_focus"] = -1, last, (n_actions, focus.action_places), np.int32
        if self.describes_actions:
            highest = (focus.action_symbols or n_actions) - 1
            parts["action_symbols"] = -1, highest, (n_actions,), np.int32
        return parts


@dataclass(frozen=True, eq=False)
class RawExamples:
    """A batch whose items are encoded, and known to fit a layout."""

    layout: RawLayout
    batch: SearchBatch
    codes: ItemCodes

    @classmethod
    def of(cls, layout: RawLayout, batch: SearchBatch, known: "RawExamples | None" = None) -> Self:
        """The codes of `known` are used again if they are those of the same examples."""
        items, inputs = _items_of(batch), batch.inputs
        if _sizes(inputs.focus) != _sizes(layout.focus):
            raise InputError(
                "these examples have another focus or other symbols than the agent's environment: "
                "make both from the same training data, or one with like= the other"
            )
        _check_room(np.diff(items.starts), "has {:,} items", "max_items", layout.max_items)
        _check_room(
            inputs.max_steps, "may take {:,} steps", "max_path_length", layout.max_path_length
        )
        if known and known.batch is batch and known.layout.vocabulary is layout.vocabulary:
            codes = known.codes
        else:
            codes = layout.vocabulary.encode(items)
        if hasattr(codes.values, "tocsr") != bool(layout.max_nonzeros):
            raise TaskError("the task's Items.vectors must be sparse for all examples or for none")
        if layout.max_nonzeros:
            longest = np.zeros(len(batch), np.int64)
            np.maximum.at(longest, owners(items.starts), np.diff(codes.values.indptr))
            what = "has a vector with {:,} numbers"
            _check_room(longest, what, "observation_size", layout.max_nonzeros)
        return cls(layout, batch, codes)

    def write_items(self, parts: Parts, rows: Longs, examples: Longs) -> None:
        """Write the items of `examples` to those rows of `parts`, which hold zeros."""
        codes, key = self.codes, self.layout.numbers_key
        firsts = codes.items.starts[examples]
        counts = codes.items.starts[examples + 1] - firsts
        sources = ranges(firsts, counts)
        cells = rows.repeat(counts), sources - firsts.repeat(counts)
        parts["n_items"][rows, 0] = counts
        if codes.ids.shape[1]:
            parts["items"][cells] = codes.ids[sources]
        if "letters" in parts:
            parts["letters"][cells] = codes.spellings[codes.places[sources]]
        if codes.items.widths is not None:
            parts["width"][rows, 0] = np.asarray(codes.items.widths)[examples]
        if "columns" in parts:
            begins = codes.values.indptr[sources]
            lengths = codes.values.indptr[sources + 1] - begins
            entries = ranges(begins, lengths)
            places = (*(axis.repeat(lengths) for axis in cells), entries - begins.repeat(lengths))
            parts["columns"][places] = codes.values.indices[entries]
            parts[key][places] = codes.values.data[entries]
        elif codes.values is not None:
            parts[key][cells] = codes.values[sources]


class RawStates(Record):
    """The parts that change with each step, with a row for each state. -1 stands for none.

    `table` has a slot for every action of every state, or no slots if actions are not described.
    """

    table: FocusTable
    actions: Ints
    item_starts: Longs

    def write(self, row: int, space: Space, state: State, example: int, mask: Array) -> None:
        """Describe a state and its legal actions. Items are numbered within the example."""
        table, done = self.table, space.done(state)
        first, end = self.item_starts[example], self.item_starts[example + 1]
        if done:
            table.focus[row, :] = -1
            table.symbols[row, :] = -1
        else:
            table.write_state(space, state, row)
            _make_local(table.focus[row], first, end)
        for action in range(len(table.action_symbols) // len(self.actions)):
            slot = row * len(mask) + action
            if mask[action] and not done:
                table.write_action(space, state, action, slot)
                _make_local(table.action_focus[slot], first, end)
            else:
                table.action_focus[slot, :] = -1
                table.action_symbols[slot] = -1

    def write_path(self, row: int, taken: Ints) -> None:
        actions = self.actions[row]
        for step in range(len(taken)):
            actions[step] = taken[step]
        for step in range(len(taken), len(actions)):
            actions[step] = -1


class RawBuffers:
    """Room for the observations of `count` states. A row's items are kept while its example stays."""

    def __init__(self, examples: RawExamples, count: int, n_actions: int) -> None:
        layout, self._examples = examples.layout, examples
        table = new_focus_table(
            examples.batch.inputs, count, count * n_actions * layout.describes_actions
        )
        actions = np.empty((count, layout.max_path_length), np.int32)
        self.states = RawStates(table, actions, examples.codes.items.starts)
        self._shown = np.full(count, -1, np.int64)
        self._item_parts = layout.new_item_parts(count)
        nothing = np.full((count, 1), -1, np.int32)  # Libraries cannot take a part without numbers.
        self.parts = self._item_parts | {
            "focus": table.focus if table.focus.size else nothing,
            "symbols": table.symbols if table.symbols.size else nothing,
            "actions": actions,
        }
        if layout.focus.action_places:
            self.parts["action_focus"] = table.action_focus.reshape(count, n_actions, -1)
        if layout.describes_actions:
            self.parts["action_symbols"] = table.action_symbols.reshape(count, n_actions)
        self.parts = dict(sorted(self.parts.items()))

    def show_items(self, examples: Longs) -> None:
        """Give each row the items of its example."""
        if examples.tobytes() != self._shown.tobytes():  # Quicker than comparing as arrays.
            rows = np.flatnonzero(examples != self._shown)
            self._shown[rows] = -1  # Should this be interrupted, they are written again.
            for part in self._item_parts.values():
                part[rows] = 0
            self._examples.write_items(self._item_parts, rows, examples[rows])
            self._shown[:] = examples

    def copies(self, which: Any) -> Parts:
        """The observations of some rows, or of one, as new arrays."""
        return {key: part[which].copy() for key, part in self.parts.items()}


def with_room(count: int) -> int:
    """The next power of two."""
    return count and 1 << (count - 1).bit_length()


@jitable
def _make_local(focus: Ints, first: int, end: int) -> None:
    for place in range(len(focus)):
        if focus[place] != -1:
            if not first <= focus[place] < end:
                raise TaskError("the task put its focus on an item that is not the example's")
            focus[place] -= first


def _items_of(batch: SearchBatch) -> Items:
    if batch.items is None:
        raise InputError(
            f"{type(batch.task).__name__} has no items, so it has no raw observations: "
            'have it give items and a focus, or use observation="dense"'
        )
    return batch.items


def _longest(starts: Array) -> int:
    return int(np.diff(starts).max(initial=0))


def _sizes(focus: FocusLayout) -> tuple[Any, ...]:
    return focus.places, tuple(focus.symbols), focus.action_places, focus.action_symbols


def _check_room(needs: Array, what: str, option: str, room: int) -> None:
    if needs.max(initial=0) > room:
        raise InputError(
            f"example {needs.argmax()} {what.format(needs.max())}, and a raw observation has room for "
            f"{room:,}: make the training environment with {option}={needs.max()} or more"
        )


def _box(low: Any, high: Any, shape: tuple[int, ...], kind: Any) -> spaces.Box:
    return spaces.Box(np.full(shape, low, kind), np.full(shape, high, kind), shape, kind)
