"""An encoder whose weights stay as they are."""

from typing import Self

import torch
from torch import Tensor

from sp2rl.arrays import Longs, offsets
from sp2rl.nn.item_tensors import ItemEncoder, ItemTensors
from sp2rl.search.item_codes import ItemCodes


class FrozenEncoder(ItemEncoder):
    """Gives the vectors of `inner`, plus those of `details`, which are trained.

    In training it encodes each example once, and keeps its vectors for the later passes.
    """

    def __init__(self, inner: ItemEncoder, details: ItemEncoder | None = None) -> None:
        super().__init__()
        self.inner, self.details = inner.requires_grad_(False).eval(), details
        self.width = inner.width

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.inner.eval()
        return self

    def sizes(self, codes: ItemCodes) -> Longs:
        return self.inner.sizes(codes)

    def forward(self, items: ItemTensors) -> Tensor:
        vectors = self._remembered(items) if self.training else self.inner(items)
        return vectors.float() + self.details(items) if self.details else vectors

    def _remembered(self, items: ItemTensors) -> Tensor:
        known = items.codes.derived.setdefault(self, {})
        new = items.examples[[example not in known for example in items.examples.tolist()]]
        if len(new):
            fresh = ItemTensors(items.codes, new, items.device)
            vectors, starts = self.inner(fresh).cpu(), offsets(fresh.lengths)
            for index, example in enumerate(new.tolist()):
                known[example] = vectors[starts[index] : starts[index + 1]]
        return torch.cat([known[example] for example in items.examples.tolist()]).to(items.device)
