"""Vectors for the items of raw observations that lie about some focus."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from sp2rl.errors import InputError

Observations = dict[str, Tensor]
"""A batch of raw observations. Whole numbers may have been turned into floats."""

_EXACT_IN_FLOAT32 = 1 << 24
_AFFIX = 3
"""A word is spelt by this many of its first letters, and as many of its last."""


class Categories(nn.Module):
    """Joins an embedding of each column of ids, from (rows, columns) to (rows, `size`)."""

    def __init__(self, counts: Iterable[int], width: int) -> None:
        super().__init__()
        sizes = torch.tensor([int(count) for count in counts])
        self.register_buffer("firsts", sizes.cumsum(0) - sizes)
        self.table = nn.Embedding(int(sizes.sum()), width)
        nn.init.normal_(self.table.weight, std=0.3)
        self.size = len(sizes) * width

    def forward(self, ids: Tensor) -> Tensor:
        return self.table(ids + self.firsts).flatten(1)


class ItemWindows(nn.Module):
    """Gives each focus the vectors of the items within `radius` of it, joined: `size` numbers.

    Only items in some window are encoded, each once, so the cost does not grow with the input.
    """

    def __init__(self, space: Any, radius: int, item_size: int) -> None:
        super().__init__()
        radius = min(radius, space["items"].shape[0] - 1) if space.ordered else 0
        steps = torch.arange(-radius, radius + 1)
        downs = steps if "width" in space.spaces else torch.zeros(1, dtype=torch.long)
        self.register_buffer("offsets", torch.cartesian_prod(downs, steps).T.contiguous())
        self.encoder = _ItemEncoder(space, item_size)
        self.size = len(downs) * len(steps) * item_size

    def forward(self, observations: Observations, focus: Tensor) -> Tensor:
        """From item numbers (rows, places) to (rows, places, `size`). What is not there is 0."""
        counts, focus = observations["n_items"].long()[:, :, None], focus[:, :, None]
        widths = observations.get("width", observations["n_items"]).long()[:, :, None].clamp(min=1)
        down, across = self.offsets
        columns, items = focus % widths + across, focus + down * widths + across
        there = (focus >= 0) & (columns >= 0) & (columns < widths) & (items >= 0) & (items < counts)
        room = observations["items"].shape[1]
        cells = items + room * torch.arange(len(focus), device=focus.device)[:, None, None]
        needed, places = cells[there].unique(return_inverse=True)
        vectors = nn.functional.pad(self.encoder(observations, needed), (0, 0, 1, 0))
        rows = torch.zeros_like(cells).masked_scatter(there, places + 1)
        return nn.functional.embedding(rows, vectors).flatten(2)


class _ItemEncoder(nn.Module):
    """One vector for an item, from whatever it has: ids, letters, a vector or an image."""

    def __init__(self, space: Any, size: int) -> None:
        super().__init__()
        has_ids = space["items"].dtype.kind == "i"
        self.numbers_key = "vectors" if has_ids else "items"
        self.ids = self.letters = self.numbers = self.sparse = None
        widths = []
        if has_ids:
            self.ids = Categories(space["items"].high[0] + 1, 32)
            widths.append(self.ids.size)
        if "letters" in space.spaces:
            self.letters = Categories([space["letters"].high[0, 0] + 1] * 2 * _AFFIX, 8)
            widths.append(self.letters.size)
        if "columns" in space.spaces:
            n_columns = int(space["columns"].high[0, 0]) + 1
            if n_columns > _EXACT_IN_FLOAT32:
                raise InputError(
                    f"Stable-Baselines3 holds ids as float32, which cannot tell {n_columns:,} columns apart"
                )
            self.sparse = nn.EmbeddingBag(n_columns, size, mode="sum")
            nn.init.normal_(self.sparse.weight, std=0.1)
            widths.append(size)
        elif self.numbers_key in space.spaces:
            self.numbers, width = _numbers_encoder(space[self.numbers_key].shape[1:])
            widths.append(width)
        self.out = nn.Linear(sum(widths), size)

    def forward(self, observations: Observations, cells: Tensor) -> Tensor:
        """`cells` number the items through the whole batch, padding included."""

        def part(key: str) -> Tensor:
            return observations[key].flatten(0, 1)[cells]

        found = []
        if self.ids is not None:
            found.append(self.ids(part("items").long()))
        if self.letters is not None:
            found.append(self.letters(_affixes(part("letters").long())))
        if self.sparse is not None:
            values = part(self.numbers_key)
            found.append(self.sparse(part("columns").long(), per_sample_weights=values))
        if self.numbers is not None:
            found.append(self.numbers(part(self.numbers_key)))
        return self.out(torch.cat(found, 1)).relu()


def _numbers_encoder(shape: tuple[int, ...]) -> tuple[nn.Module, int]:
    """A module for vectors or images of this shape, and the size of what it gives."""
    if len(shape) == 1:
        return nn.Identity(), shape[0]
    channels, *sides = shape
    kept = [min(-(-side // 4), 8) for side in sides]
    layers = nn.Sequential(
        *(nn.Conv2d(channels, 16, 3, stride=2, padding=1), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(kept), nn.Flatten()),
    )
    return layers, 32 * kept[0] * kept[1]


def _affixes(letters: Tensor) -> Tensor:
    ends = (letters > 0).sum(1, keepdim=True) + torch.arange(_AFFIX, device=letters.device)
    return torch.cat(
        [letters[:, :_AFFIX], nn.functional.pad(letters, (_AFFIX, 0)).gather(1, ends)], 1
    )
