"""A whole network: an encoder, a head and perhaps a memory."""

import copy
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from sp2rl.arrays import Ints, Longs
from sp2rl.component import is_module
from sp2rl.errors import InputError
from sp2rl.nn.blueprint import Blueprint, HeadSizes, PretrainedParts
from sp2rl.nn.devices import has_bfloat16
from sp2rl.nn.dropout import ByteDropout
from sp2rl.nn.frozen import FrozenEncoder
from sp2rl.nn.head import ScoreHead
from sp2rl.nn.item_tensors import ItemEncoder, ItemTensors
from sp2rl.nn.memory import MAX_REMEMBERED_STEPS, ActionMemory
from sp2rl.nn.own import OwnEncoder
from sp2rl.nn.pretrained import TokenDetails, TransformerEncoder
from sp2rl.nn.small import in_context, small_encoder
from sp2rl.search.batch import SearchBatch
from sp2rl.search.item_codes import ItemCodes

_PADDED_SIZE = 2048
"""About how many items or pieces are encoded at once. More would not fit the processor's cache."""


class Encoding(NamedTuple):
    """The head's `table` for some examples, and each item's first row in it: see `RowFinder`."""

    table: Tensor
    item_rows: Ints


class ScoringNetwork(nn.Module):
    """The network of a `blueprint`. `transformer` is the pretrained model, if the blueprint has one."""

    def __init__(self, blueprint: Blueprint, transformer: nn.Module | None = None) -> None:
        super().__init__()
        self.blueprint, self.dropout = blueprint, ByteDropout(blueprint.dropout)
        self.encoder = None if blueprint.vocabulary is None else self._new_encoder(transformer)
        width = self.encoder.width if self.encoder else 0
        self.head = ScoreHead(blueprint.sizes, width, blueprint.hidden)
        self.memory = None
        if blueprint.memory is not None:
            cell = copy.deepcopy(blueprint.memory)
            self.memory = ActionMemory(cell, self.head.width, blueprint.sizes.outputs)
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.head.constants.device

    def sizes(self, batch: SearchBatch) -> Longs:
        """How long each example is to the network."""
        if self.encoder is None:
            return batch.typical_steps
        codes = self._codes(batch)
        if "sizes" not in codes.derived:
            codes.derived["sizes"] = self.encoder.sizes(codes)
        return codes.derived["sizes"]

    def fits_chain(self, batch: SearchBatch) -> bool:
        """Whether its scores are a chain's emissions and transitions."""
        inputs = batch.inputs
        declared = inputs.chain is not None and inputs.focus.node_symbols is not None
        return declared and self.head.is_additive and self.memory is None

    def encode(self, batch: SearchBatch, examples: Longs) -> Encoding:
        """Run the encoder on some different examples."""
        self._check_fits(batch, examples)
        head, parts, item_rows = self.head, [], np.zeros(0, np.int32)
        if self.encoder:
            codes, n_rows = self._codes(batch), head.first_item_row
            item_rows = np.zeros(codes.items.starts[-1], np.int32)
            examples = examples[codes.items.starts[examples + 1] > codes.items.starts[examples]]
            with self._precision():
                for group in self._groups(examples, self.sizes(batch)):
                    items = ItemTensors(codes, group, self.device)
                    vectors = self.dropout(self.encoder(items).to(head.items.dtype))
                    with torch.autocast(self.device.type, enabled=False):
                        parts.append(head.item_rows(vectors))
                    item_rows[items.numbers] = n_rows + head.n_places * np.arange(len(vectors))
                    n_rows += len(parts[-1])
        table = head.table(parts)
        if not table.detach().sum().isfinite():
            hint = ": lower network.learning_rate, or mend the module" * self.training
            raise InputError(f"the network gave scores that are NaN or infinite{hint}")
        return Encoding(table, item_rows)

    def response(self) -> Tensor:
        """What the encoder makes of made-up items, by which to tell that it was built again rightly."""
        if self.encoder is None:
            return torch.zeros(0)
        with torch.no_grad():
            return self.encoder(self._sample(self.device))[:8].float().cpu()

    def snapshot(self) -> Self:
        """A copy for prediction. It shares the weights that are not trained."""
        fixed = [weight for weight in self.parameters() if not weight.requires_grad]
        return copy.deepcopy(self, {id(part): part for part in (self.blueprint, *fixed)}).eval()

    def _groups(self, examples: Longs, sizes: Longs) -> Iterator[Longs]:
        """The examples to encode together. Outside training they are equally long.

        Padding changes how bfloat16 rounds, by enough to make a prediction depend on the other examples.
        """
        kinds = np.zeros(len(examples)) if self.training else sizes[examples]
        for kind in np.unique(kinds):
            alike = examples[kinds == kind]
            yield from by_size(alike, sizes[alike], _PADDED_SIZE)

    def _new_encoder(self, transformer: nn.Module | None) -> ItemEncoder:
        blueprint, vocabulary = self.blueprint, self.blueprint.vocabulary
        assert vocabulary is not None
        encoder: ItemEncoder
        if is_module(blueprint.encoder):
            module, sample = (
                copy.deepcopy(blueprint.encoder).cpu(),
                self._sample(torch.device("cpu")),
            )
            encoder = OwnEncoder(module.float(), vocabulary, blueprint.context, sample)
            return FrozenEncoder(encoder) if blueprint.frozen else encoder
        if not isinstance(blueprint.encoder, PretrainedParts):
            return small_encoder(vocabulary, blueprint.context, blueprint.dropout)
        encoder = TransformerEncoder(transformer, blueprint.encoder, vocabulary, blueprint.frozen)
        if not blueprint.frozen:
            return encoder
        encoder = FrozenEncoder(encoder, TokenDetails(vocabulary, encoder.width))
        return in_context(encoder, blueprint.context, blueprint.dropout, layers=1)

    def _sample(self, device: torch.device) -> ItemTensors:
        vocabulary = self.blueprint.vocabulary
        assert vocabulary is not None
        return ItemTensors(vocabulary.encode(vocabulary.made_up_items()), np.arange(2), device)

    def _codes(self, batch: SearchBatch) -> ItemCodes:
        vocabulary = self.blueprint.vocabulary
        assert vocabulary is not None and batch.items is not None
        if vocabulary not in batch.derived:
            batch.derived[vocabulary] = vocabulary.encode(batch.items)
        return batch.derived[vocabulary]

    def _check_fits(self, batch: SearchBatch, examples: Longs) -> None:
        """Compiled code checks no bounds, so a network is checked before it meets data."""
        found = HeadSizes.of(batch.inputs, batch.items is not None)
        if vars(found) != vars(self.blueprint.sizes) or (batch.items is None) != (not self.encoder):
            raise InputError(
                "this network was trained on other items or actions than this task has"
            )
        steps = batch.typical_steps[examples].max(initial=0)
        if self.memory is not None and steps > MAX_REMEMBERED_STEPS:
            raise InputError(
                f"an example takes {steps:,} steps, and a network with a memory at most "
                f"{MAX_REMEMBERED_STEPS:,}"
            )

    def _precision(self) -> AbstractContextManager[Any]:
        precision = self.blueprint.precision
        if precision == "bfloat16" or (precision == "auto" and has_bfloat16(self.device)):
            return torch.autocast(self.device.type, torch.bfloat16)
        return nullcontext()


def by_size(examples: Longs, sizes: Any, budget: int) -> Iterator[Longs]:
    """Groups of examples of like `sizes`, of at most `budget` once padded. A larger one is alone."""
    order = np.argsort(sizes, kind="stable")[::-1]
    first = 0
    while first < len(order):
        count = max(int(budget // max(sizes[order[first]], 1)), 1)
        if count > 1 and first + count == len(order) - 1:  # Batch normalisation refuses a lone one.
            count += 1
        yield examples[order[first : first + count]]
        first += count
