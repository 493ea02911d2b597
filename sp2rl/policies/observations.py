"""A state's features as arrays of fixed shape: what environments show, and what agents are given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sp2rl.arrays import Array, Floats, Ints
from sp2rl.compiling import jitable
from sp2rl.errors import InputError, check_choice, check_integer
from sp2rl.features.hashing import bucket, mix
from sp2rl.limits import MAX_ACTIONS
from sp2rl.policies.blocks import Blocks
from sp2rl.policies.raw import RawLayout
from sp2rl.search.contract import Layout

FORMS = ("dense", "sparse", "raw", "paper", "rllib", "tianshou")
DICTIONARIES = {
    "rllib": ("observations", "action_mask", np.float32),
    "tianshou": ("obs", "mask", np.bool_),
}
"""For each library: its keys for the observation and the mask, and the mask's type."""

STATE_SIZE, SLOT_SIZE = 1024, 256
MAX_WIDTH = 1 << 26


@jitable
def legal_action(mask: Array, action: int) -> int:
    """The action if it is legal, else a legal one that only it and the mask decide.

    Not the first legal one: candidates may stand in their gold order.
    """
    if mask[action]:
        return action
    count = 0
    for flag in mask:
        count += int(flag)
    skipped = bucket(mix(action, count), count)
    for other in range(len(mask)):
        skipped -= int(mask[other])
        if skipped < 0:
            return other
    return action


@dataclass(frozen=True)
class Observer:
    """The form and the sizes of observations. Only the raw form has `raw`."""

    form: str
    blocks: Blocks
    raw: RawLayout | None = None

    @classmethod
    def for_layout(cls, layout: Layout, form: str = "dense") -> "Observer":
        """With the default sizes of dense observations."""
        check_choice("observation", form, FORMS)
        sizes = min(layout.n_features, STATE_SIZE), min(layout.n_shared, SLOT_SIZE)
        return cls(form, Blocks(*sizes, layout))

    def resized(
        self, state_size: int | None, slot_size: int | None, n_actions: int | None
    ) -> "Observer":
        """With other sizes, where they are given and the task has such features."""
        check_sizes(observation_size=state_size, slot_size=slot_size)
        if n_actions is not None:
            check_integer("max_actions", n_actions, 1, MAX_ACTIONS)
        shown = self.form not in ("paper", "raw")
        layout = self.layout._replace(n_actions=int(n_actions or self.layout.n_actions))
        blocks = Blocks(
            int(state_size or self.blocks.state_size) if layout.n_features and shown else 0,
            int(slot_size or self.blocks.slot_size) if layout.n_shared and shown else 0,
            layout,
        )
        result = replace(self, blocks=blocks)
        if result.size > MAX_WIDTH:
            sizes = "max_items, max_path_length" if self.raw else "observation_size, slot_size"
            raise InputError(
                f"an observation of {result.size:,} numbers is more than the limit of {MAX_WIDTH:,}: "
                f"lower {sizes} or max_actions"
            )
        return result

    @property
    def layout(self) -> Layout:
        return self.blocks.layout

    @cached_property
    def width(self) -> int:
        """How many numbers show the features."""
        return self.blocks.state_size + self.layout.n_actions * self.blocks.slot_size

    @property
    def size(self) -> int:
        """How many numbers an observation has, in any form."""
        return self.raw.size(self.layout.n_actions) if self.raw else self.width

    def check_fits(self, layout: Layout) -> None:
        """Refuse examples that these observations cannot show in full."""
        if (layout.n_features, layout.n_shared) != (self.layout.n_features, self.layout.n_shared):
            raise InputError(
                "these examples have another vocabulary than the agent's environment: "
                "make both from the same training data, or one with like= the other"
            )
        if layout.n_actions > self.layout.n_actions:
            raise InputError(
                f"these examples need {layout.n_actions:,} actions, not {self.layout.n_actions:,}: "
                f"make the training environment with max_actions={layout.n_actions} or more"
            )

    def new_ids(self, count: int) -> Ints:
        return np.zeros((count, self.width if self.form == "sparse" else 0), np.int32)

    def pack(self, values: Floats, ids: Ints, masks: Array) -> Any:
        """Observations in their form, from one row or a batch. It keeps `values`, and copies the rest."""
        if self.form in DICTIONARIES:
            return with_mask(self.form, values, masks)
        if self.form != "sparse":
            return values
        size, parts = self.blocks.state_size, {}
        slots = (*values.shape[:-1], self.layout.n_actions, self.blocks.slot_size)
        for name, array in ("ids", ids.copy()), ("values", values):
            if size:
                parts[name] = array[..., :size]
            if self.blocks.slot_size:
                parts[f"action_{name}"] = array[..., size:].reshape(slots)
        return parts


def check_sizes(**sizes: int | None) -> None:
    for name, size in sizes.items():
        if size is not None:
            check_integer(name, size, 1, MAX_WIDTH)


def with_mask(library: str, observation: Any, mask: Array) -> dict[str, Any]:
    observation_key, mask_key, kind = DICTIONARIES[library]
    return {observation_key: observation, mask_key: mask.astype(kind)}


def row_of(observations: Any, index: int | slice) -> Any:
    """One observation of a batch, or a slice of them."""
    if isinstance(observations, dict):
        return {key: row_of(part, index) for key, part in observations.items()}
    return observations[index]


def check_actions(actions: Any, shape: tuple[int, ...], n_actions: int) -> Array:
    """What an agent chose, as whole numbers of this shape in `range(n_actions)`."""
    wanted = f"{shape[0]} whole numbers, one for each observation" if shape else "one whole number"
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError, RuntimeError):
        array = np.array(None)
    if array.dtype.kind not in "iu":
        found = f"{array.dtype} values" if shape else f"{actions!r:.60}"
        raise InputError(f"the action must be {wanted}, not {found}")
    if array.shape != shape:
        raise InputError(f"the action must be {wanted}, not an array of shape {array.shape}")
    numbers = array.astype(np.int64)
    unsigned = numbers.view(np.uint64)  # Negative numbers look huge.
    if unsigned.item(unsigned.argmax()) >= n_actions:  # Several times quicker than max().
        outside = array[(array < 0) | (array >= n_actions)][0]
        raise InputError(f"action {outside} is out of range: actions go from 0 to {n_actions - 1}")
    return numbers
