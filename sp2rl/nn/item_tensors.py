"""The items of a few examples as tensors, and the base of the modules that encode them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sp2rl.arrays import Array, Longs, offsets, ranges
from sp2rl.search.item_codes import ItemCodes


class ItemTensors:
    """The items of some `examples`, none of them empty. *Flat* tensors have a row per item.

    Attributes
    ----------
    lengths : array of shape (examples,)
    numbers : array of shape (items,)
        Each item's number in the whole batch.
    """

    def __init__(self, codes: ItemCodes, examples: Longs, device: torch.device) -> None:
        self.codes, self.examples, self.device = codes, examples, device
        starts = codes.items.starts
        self.lengths = starts[examples + 1] - starts[examples]
        self.numbers = ranges(starts[examples], self.lengths)

    def tensor(self, array: Array) -> Tensor:
        """An array on the device. Integers become indices."""
        kind = torch.long if array.dtype.kind == "i" else None
        return torch.as_tensor(array, dtype=kind, device=self.device)

    @cached_property
    def ids(self) -> Tensor:
        return self.tensor(self.codes.ids[self.numbers])

    @cached_property
    def mask(self) -> Tensor:
        """(examples, longest): where padded tensors have an item."""
        return self.tensor(np.arange(self.lengths.max()) < self.lengths[:, None])

    def values(self) -> Tensor:
        """The vectors or images, dense."""
        values = self.codes.values[self.numbers]
        return self.tensor(values.toarray() if hasattr(values, "toarray") else values)

    def padded(self, flat: Tensor) -> Tensor:
        """(items, …) as (examples, longest, …), with zeros after each example's end."""
        out = flat.new_zeros(*self.mask.shape, *flat.shape[1:])
        out[self.mask] = flat
        return out

    def over_pictures(self, module: Any, flat: Tensor) -> Tensor:
        """Apply a module of (examples, channels, height, width) to pixels of shape (items, channels).

        Pictures are never padded, so that none affects another.
        """
        parts, places = [], []
        for (height, width), rows in self._pictures_by_shape():
            grid = flat[rows].view(-1, height, width, flat.shape[1]).permute(0, 3, 1, 2)
            parts.append(module(grid).permute(0, 2, 3, 1).flatten(0, 2))
            places.append(rows)
        return torch.cat(parts)[torch.cat(places).argsort()]

    def _pictures_by_shape(self) -> Iterator[tuple[list[int], Tensor]]:
        assert self.codes.items.widths is not None
        widths, firsts = self.codes.items.widths[self.examples], offsets(self.lengths)[:-1]
        shapes = np.stack([self.lengths // widths, widths], axis=1)
        for shape in np.unique(shapes, axis=0):
            alike = (shapes == shape).all(axis=1)
            yield shape.tolist(), self.tensor(ranges(firsts[alike], self.lengths[alike]))


class ItemEncoder(nn.Module):
    """Gives each item a vector of `width` numbers, in the light of the other items of its example."""

    width: int

    def forward(self, items: ItemTensors) -> Tensor:
        """Returns (items, width)."""
        raise NotImplementedError

    def sizes(self, codes: ItemCodes) -> Longs:
        """How long each example is to this encoder."""
        return np.diff(codes.items.starts)
