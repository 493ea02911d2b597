"""A pretrained transformer as an encoder of words."""

from typing import Self

import torch
from torch import Tensor, nn

from sp2rl.arrays import Longs
from sp2rl.nn.blueprint import PretrainedParts
from sp2rl.nn.dropout import use_byte_dropout
from sp2rl.nn.item_tensors import ItemEncoder, ItemTensors
from sp2rl.nn.pieces import PieceCutter
from sp2rl.nn.small import VectorLayer
from sp2rl.search.item_codes import ItemCodes, ItemVocabulary

_PIECES_AT_ONCE = 1 << 13
_LAYERS_AVERAGED = 3


class TokenDetails(ItemEncoder):
    """What a transformer does not see of a token: its case, its further columns and its numbers.

    It gives zeros at first, so that it can be added to vectors that were learned without it.
    """

    def __init__(self, vocabulary: ItemVocabulary, width: int) -> None:
        super().__init__()
        self.width = width
        self.tables = nn.ModuleList(nn.Embedding(size, width) for size in vocabulary.id_sizes[1:])
        self.vectors = VectorLayer(vocabulary.shape_[0], width) if vocabulary.shape_ else None
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def forward(self, items: ItemTensors) -> Tensor:
        parts = [table(items.ids[:, column]) for column, table in enumerate(self.tables, 1)]
        return sum(parts, self.vectors(items) if self.vectors else 0)


class TransformerEncoder(ItemEncoder):
    """A word's vector is that of its first piece.

    When it is fine-tuned, `details` join the embeddings of the pieces, whose table stays as it is.
    When it is frozen, the last layers are averaged: the very last has specialised in pretraining.
    """

    def __init__(
        self, model: nn.Module, parts: PretrainedParts, vocabulary: ItemVocabulary, frozen: bool
    ) -> None:
        super().__init__()
        self.transformer, self.width = model, model.config.hidden_size
        self._cutter = PieceCutter(parts.tokenizer, parts.window, parts.unknown)
        table = model.get_input_embeddings().requires_grad_(False)
        self.details = None if frozen else TokenDetails(vocabulary, table.weight.shape[1])
        self._usual_attention = model.config._attn_implementation
        use_byte_dropout(model)

    def train(self, mode: bool = True) -> Self:
        """On a CPU, the backward pass of fused attention takes longer than all the rest."""
        plain = mode and self.transformer.device.type == "cpu"
        wanted = "eager" if plain else self._usual_attention
        if wanted != self.transformer.config._attn_implementation:
            self.transformer.set_attn_implementation(wanted)
        return super().train(mode)

    def sizes(self, codes: ItemCodes) -> Longs:
        return self._cutter.sizes(codes)

    def forward(self, items: ItemTensors) -> Tensor:
        windows = self._cutter.windows(items.codes, items.numbers, items.lengths)
        pieces = self.transformer.get_input_embeddings()(items.tensor(windows.ids))
        if self.details:
            details = nn.functional.pad(self.details(items), (0, 0, 1, 0))
            pieces = pieces + nn.functional.embedding(items.tensor(windows.items + 1), details)
        rows = max(_PIECES_AT_ONCE // pieces.shape[1], 1)
        read = map(self._read, pieces.split(rows), items.tensor(windows.mask).split(rows))
        return torch.cat(list(read)).flatten(0, 1)[items.tensor(windows.firsts)]

    def _read(self, pieces: Tensor, mask: Tensor) -> Tensor:
        frozen = self.details is None
        out = self.transformer(
            inputs_embeds=pieces, attention_mask=mask, output_hidden_states=frozen
        )
        if not frozen:
            return out.last_hidden_state
        layers = torch.stack(out.hidden_states[-_LAYERS_AVERAGED:])
        return nn.functional.layer_norm(layers, [self.width]).mean(dim=0)
