"""A user's own module as an encoder."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sp2rl.arrays import offsets, unflatten
from sp2rl.errors import InputError
from sp2rl.nn.item_tensors import ItemEncoder, ItemTensors
from sp2rl.nn.small import ALONE
from sp2rl.search.item_codes import ItemVocabulary
from sp2rl.search.items import IMAGES, PIXELS, VECTORS

_EXTRAS = {
    "mask": lambda items: items.mask,
    "lengths": lambda items: torch.as_tensor(items.lengths),
    "columns": lambda items: items.padded(items.ids),
    "letters": lambda items: items.padded(
        items.tensor(items.codes.spellings[items.codes.places[items.numbers]])
    ),
    "vectors": lambda items: items.padded(items.values()),
    "words": lambda items: unflatten(
        [items.codes.distinct[place] for place in items.codes.places[items.numbers]],
        offsets(items.lengths),
    ),
}
"""What a module also gets, if its `forward` has a parameter of that name."""


class OwnEncoder(ItemEncoder):
    """Hands `module` the items in the shape that PyTorch's own layers take: see docs/networks.md."""

    def __init__(
        self, module: nn.Module, vocabulary: ItemVocabulary, context: str, sample: ItemTensors
    ) -> None:
        super().__init__()
        if hasattr(module, "get_input_embeddings") and hasattr(module, "config"):
            raise InputError(
                "a Hugging Face model needs its tokenizer: give network= its name, or a folder that "
                "both were saved to"
            )
        self.module, self._kind, self._id_sizes = module, vocabulary.kind_, vocabulary.id_sizes
        self._alone = context == ALONE
        lacking = ["letters", "words"] * (vocabulary.words_ is None)
        lacking += ["vectors"] * (not vocabulary.shape_)
        names = list(inspect.signature(module.forward).parameters)[1:]
        self._extras = [name for name in names if name in _EXTRAS and name not in lacking]
        with torch.no_grad():
            self.width = self.eval()._width_on(sample)

    def _width_on(self, sample: ItemTensors) -> int:
        """Images may have come as rows of numbers, so a module that takes no images gets such rows."""
        try:
            return self(sample).shape[1]
        except InputError as refusal:
            if self._kind != IMAGES:
                raise
            self._kind = VECTORS
            try:
                return self(sample).shape[1]
            except InputError as second:
                raise InputError(f"{refusal}; {second}") from second

    def forward(self, items: ItemTensors) -> Tensor:
        extras = {name: _EXTRAS[name](items) for name in self._extras}
        if self._kind == PIXELS:
            return items.over_pictures(self._on_pictures, self._channels(items))
        if self._kind not in (IMAGES, VECTORS):
            inputs = items.ids[:, 0]
        else:
            inputs = items.values() if self._kind == IMAGES else items.values().flatten(1)
        if self._kind == IMAGES or (self._kind == VECTORS and self._alone):
            return self._call(inputs, extras, "(items, width)", (len(items.numbers), -1))
        inputs, wanted = items.padded(inputs), (*items.mask.shape, -1)
        return self._call(inputs, extras, "(examples, length, width)", wanted)[items.mask]

    def _channels(self, items: ItemTensors) -> Tensor:
        planes = [] if items.codes.values is None else [items.values()]
        for ids, size in zip(items.ids.unbind(1), self._id_sizes, strict=True):
            planes.append(functional.one_hot(ids, size).float())
        return torch.cat(planes, dim=1)

    def _on_pictures(self, pictures: Tensor) -> Tensor:
        wanted = (len(pictures), -1, *pictures.shape[2:])
        return self._call(pictures, {}, "(examples, channels, height, width)", wanted)

    def _call(
        self, inputs: Tensor, extras: dict[str, Any], axes: str, wanted: tuple[int, ...]
    ) -> Tensor:
        """The module's output, which must have the shape `wanted`; -1 is any size."""
        try:
            out = self.module(inputs, **extras)
        except (RuntimeError, IndexError, TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{self._given(inputs)}, and failed: {cause}") from error
        out = out[0] if isinstance(out, tuple) else out  # As a recurrent layer returns it.
        shape = tuple(out.shape) if isinstance(out, Tensor) and out.is_floating_point() else ()
        if len(shape) != len(wanted) or any(
            size not in (found, -1) for found, size in zip(shape, wanted, strict=True)
        ):
            raise InputError(
                f"{self._given(inputs)}, and must return floats of shape {axes}, "
                f"not {shape or type(out).__name__}"
            )
        return out

    def _given(self, inputs: Tensor) -> str:
        what = self._kind
        if not inputs.is_floating_point():
            what = f"ids below {self._id_sizes[0]:,} (see network.vocabulary_size)"
        return f"{type(self.module).__name__} was given {what} of shape {tuple(inputs.shape)}"
