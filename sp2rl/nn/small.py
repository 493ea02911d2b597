"""The built-in encoders, which two cores train from scratch in minutes."""

import math
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sp2rl.nn.dropout import ByteDropout
from sp2rl.nn.item_tensors import ItemEncoder, ItemTensors
from sp2rl.search.item_codes import PADDING, UNKNOWN, ItemVocabulary
from sp2rl.search.items import IMAGES, PIXELS, SYMBOLS, WORDS, is_narrow

SEQUENCE, SET, ALONE = "sequence", "set", "alone"
"""How the items of an example stand to each other."""

_WIDTH = 256


def small_encoder(vocabulary: ItemVocabulary, context: str, dropout: float) -> ItemEncoder:
    """The built-in encoder for a kind of item."""
    if vocabulary.kind_ == PIXELS:
        return PixelEncoder(ItemEmbedding(vocabulary, PixelEncoder.width))
    if vocabulary.kind_ == IMAGES:
        return in_context(ImageEmbedding(*vocabulary.shape_), context, dropout, layers=1)
    if vocabulary.kind_ == SYMBOLS and context == SEQUENCE:
        # A lone symbol says little, so the LSTMs have all the work and are twice as wide.
        return SequenceEncoder(ItemEmbedding(vocabulary, _WIDTH), dropout, 2, 2 * _WIDTH)
    layers = 2 if vocabulary.kind_ == WORDS else 1
    return in_context(ItemEmbedding(vocabulary, _WIDTH), context, dropout, layers)


def in_context(below: ItemEncoder, context: str, dropout: float, layers: int) -> ItemEncoder:
    """`below`, under layers through which an item sees the others of its example."""
    if context == SEQUENCE:
        return SequenceEncoder(below, dropout, layers, _WIDTH)
    return SetEncoder(below, dropout, pools=context == SET)


class ItemEmbedding(ItemEncoder):
    """Each item by itself: the embeddings of its word, letters and symbols, and a layer on its vector."""

    def __init__(self, vocabulary: ItemVocabulary, width: int) -> None:
        super().__init__()
        sizes, has_words = vocabulary.id_sizes, vocabulary.words_ is not None
        widths = [
            min(width // 2, 16 if column and size < 16 else 32 if column else 128)
            for column, size in enumerate(sizes)
        ]
        self.tables = nn.ModuleList(map(nn.Embedding, sizes, widths))
        for table in self.tables:
            nn.init.normal_(table.weight, std=0.3)
        self.spelling = SpellingEncoder(vocabulary.n_letters) if has_words else None
        self.vectors = VectorLayer(vocabulary.shape_[0], width) if vocabulary.shape_ else None
        self.width = sum(widths) + has_words * SpellingEncoder.width + bool(self.vectors) * width

    def forward(self, items: ItemTensors) -> Tensor:
        columns = list(items.ids.unbind(1))
        if self.spelling and self.training:
            columns[0] = _forget_rare(columns[0], self.tables[0].num_embeddings)
        parts = [table(ids) for table, ids in zip(self.tables, columns, strict=True)]
        if self.spelling:
            parts.append(self.spelling(items))
        if self.vectors:
            parts.append(self.vectors(items).relu())
        return torch.cat(parts, dim=1)


def _forget_rare(ids: Tensor, n_ids: int) -> Tensor:
    """Make some words unknown, the rarest most often, so that the network learns what to do then."""
    chances = 0.03 + 0.5 * ids / n_ids
    return ids.masked_fill(torch.rand_like(chances) < chances, UNKNOWN)


class SpellingEncoder(ItemEncoder):
    """A convolution over the letters of each distinct word."""

    width = 96

    def __init__(self, n_letters: int) -> None:
        super().__init__()
        self.letters = nn.Embedding(n_letters, 24, padding_idx=PADDING)
        self.filters = nn.Conv1d(24, self.width, 4, padding=2)

    def forward(self, items: ItemTensors) -> Tensor:
        words, copies = np.unique(items.codes.places[items.numbers], return_inverse=True)
        letters = self.letters(items.tensor(items.codes.spellings[words])).transpose(1, 2)
        return self.filters(letters).amax(dim=2).tanh()[items.tensor(copies)]


class VectorLayer(ItemEncoder):
    """A linear layer on the items' vectors, which reads only the entries that a sparse one has."""

    def __init__(self, n_dimensions: int, width: int) -> None:
        super().__init__()
        usual_entries = max(n_dimensions, 1) if is_narrow(n_dimensions) else 1024
        self.weight = nn.Parameter(torch.randn(n_dimensions, width) / math.sqrt(usual_entries))
        self.bias, self.width = nn.Parameter(torch.zeros(width)), width

    def forward(self, items: ItemTensors) -> Tensor:
        if not hasattr(items.codes.values, "tocsr"):
            return torch.addmm(self.bias, items.values(), self.weight)
        rows = items.codes.values[items.numbers]
        ids, starts, values = map(items.tensor, (rows.indices, rows.indptr[:-1], rows.data))
        return self.bias + functional.embedding_bag(
            ids, self.weight, starts, mode="sum", per_sample_weights=values
        )


class ImageEmbedding(ItemEncoder):
    """A convolutional network on each item's picture. It halves the picture until that is small."""

    width = _WIDTH

    def __init__(self, channels: int, height: int, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        while len(layers) < 6 or height * width > 64:
            filters = 64 if layers else 32
            layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU()]
            if height * width > 64:
                layers.insert(-1, nn.MaxPool2d(2, ceil_mode=True))
                height, width = -(-height // 2), -(-width // 2)
            channels = filters
        layers += [nn.Flatten(), nn.Linear(channels * height * width, self.width), nn.ReLU()]
        self.layers = nn.Sequential(*layers)
        for layer in layers:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, items: ItemTensors) -> Tensor:
        return self.layers(items.values().contiguous(memory_format=torch.channels_last))


class SequenceEncoder(ItemEncoder):
    """Layers of LSTMs in both directions."""

    def __init__(self, below: ItemEncoder, dropout: float, layers: int, width: int) -> None:
        super().__init__()
        self.below, self.dropout, self.width = below, ByteDropout(dropout), width
        inputs = [below.width, *[self.width] * (layers - 1)]
        self.rightwards, self.leftwards = (
            nn.ModuleList(nn.LSTM(size, self.width // 2, batch_first=True) for size in inputs)
            for _ in range(2)
        )

    def forward(self, items: ItemTensors) -> Tensor:
        # Packed sequences are several times slower on a CPU. Each sequence is mirrored instead,
        # so that its padding comes last in both directions.
        places, lengths = np.arange(items.lengths.max()), items.lengths[:, None]
        mirrored = np.where(places < lengths, lengths - 1 - places, places)
        mirror = items.tensor(np.arange(len(lengths))[:, None]), items.tensor(mirrored)
        vectors = items.padded(self.below(items))
        # Under autocast a GPU would run LSTMs in float16, in which small gradients vanish.
        on_cpu = items.device.type == "cpu"
        with nullcontext() if on_cpu else torch.autocast(items.device.type, enabled=False):
            for layers in zip(self.rightwards, self.leftwards, strict=True):
                vectors = self.dropout(vectors if on_cpu else vectors.float())
                for layer in layers:
                    layer.flatten_parameters()  # A copy's weights lie apart, which slows a GPU.
                both = layers[0](vectors)[0], layers[1](vectors[mirror])[0][mirror]
                vectors = torch.cat(both, dim=2)
        return vectors[items.mask]


class SetEncoder(ItemEncoder):
    """One more layer on each item. If it `pools`, it also reads the mean of the example's items."""

    width = _WIDTH

    def __init__(self, below: ItemEncoder, dropout: float, pools: bool) -> None:
        super().__init__()
        self.below, self.dropout = below, ByteDropout(dropout)
        self.layer = nn.Linear(below.width, self.width)
        self.pooled = nn.Linear(below.width, self.width, bias=False) if pools else None

    def forward(self, items: ItemTensors) -> Tensor:
        vectors = self.dropout(self.below(items))
        out = self.layer(vectors)
        if self.pooled:
            lengths = items.tensor(items.lengths)
            means = items.padded(vectors).sum(dim=1) / lengths[:, None]
            out = out + self.pooled(means).repeat_interleave(lengths, dim=0)
        return out.relu()


class PixelEncoder(ItemEncoder):
    """Dilated convolutions, through which a pixel sees 33 pixels in each direction."""

    width = 48

    def __init__(self, below: ItemEncoder) -> None:
        super().__init__()
        self.below, self.first = below, nn.Conv2d(below.width, self.width, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Conv2d(self.width, self.width, 3, padding=reach, dilation=reach)
            for reach in (1, 2, 4, 8, 16, 1)
        )

    def forward(self, items: ItemTensors) -> Tensor:
        return items.over_pictures(self._convolve, self.below(items))

    def _convolve(self, pictures: Tensor) -> Tensor:
        planes = self.first(pictures)
        for block in self.blocks:
            planes = planes + block(planes.relu())
        return planes.relu()
