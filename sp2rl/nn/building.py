"""A new network for some training data, with its defaults settled."""

import numpy as np
import torch

from sp2rl.component import is_module
from sp2rl.errors import InputError
from sp2rl.limits import check_weight_count
from sp2rl.nn import hub
from sp2rl.nn.blueprint import Blueprint, HeadSizes
from sp2rl.nn.model import ScoringNetwork
from sp2rl.nn.settings import SMALL, Network
from sp2rl.nn.small import ALONE, SEQUENCE, SET
from sp2rl.search.batch import SearchBatch
from sp2rl.search.item_codes import ItemVocabulary
from sp2rl.search.items import PIXELS, WORDS, Items

_HIDDEN, _HIDDEN_OVER_FEATURES = 256, 64
MAX_DIMENSIONS = 1 << 20
_MOST_ADDED = 1 << 20
"""Past this many scores of symbols, a hidden layer is the smaller head."""


def new_network(settings: Network, batch: SearchBatch) -> ScoringNetwork:
    """Its weights are drawn from PyTorch's random state."""
    items, task = batch.items, type(batch.task).__name__
    if items is None and settings.encoder != SMALL:
        raise InputError(
            f"{task} has no items for an encoder to read: give it some, or use network='small', "
            "which is then a hidden layer over its features"
        )
    encoder, transformer = settings.encoder, None
    if settings.is_pretrained:
        assert items is not None
        if items.kind != WORDS:
            raise InputError(
                f"a pretrained model reads words, and the items of {task} here are {items.kind}: "
                f"use network='small' or a module of your own, not {str(encoder)!r}"
            )
        encoder, transformer = hub.download(encoder)
    sizes = HeadSizes.of(batch.inputs, items is not None)
    hidden = _hidden(settings, sizes) if settings.hidden is None else int(settings.hidden)
    n_rows = sizes.state_features + sizes.action_features + sum(sizes.symbols)
    check_weight_count(n_rows * (hidden or sizes.outputs), n_rows, hidden or sizes.outputs)
    vocabulary = ItemVocabulary(size=settings.vocabulary_size).fit(items) if items else None
    if vocabulary and settings.is_pretrained:  # It has its own, so no training word need be stored.
        vocabulary.words_, vocabulary.letters_ = [], []
    if vocabulary and vocabulary.shape_ and vocabulary.shape_[0] > MAX_DIMENSIONS:
        raise InputError(
            f"the items have {vocabulary.shape_[0]:,} dimensions, and a network takes at most "
            f"{MAX_DIMENSIONS:,}: hash the features, or train a linear model"
        )
    own_precision = is_module(encoder) and settings.precision == "auto"
    blueprint = Blueprint(
        encoder=encoder,
        vocabulary=vocabulary,
        context=_context(items),
        sizes=sizes,
        frozen=bool(settings.frozen),
        memory=settings.memory,
        hidden=hidden,
        dropout=_dropout(settings, items) if settings.dropout is None else float(settings.dropout),
        precision="float32" if own_precision else settings.precision,
    )
    network = ScoringNetwork(blueprint, transformer)
    if odd := [name for name, value in network.state_dict().items() if not torch.is_tensor(value)]:
        raise InputError(f"a model file holds only the tensors of a module, and {odd[0]} is none")
    if settings.is_pretrained:
        try:
            network.response()
        except (RuntimeError, TypeError, ValueError, AttributeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{str(settings.encoder)!r} cannot encode words: {cause}") from error
    return network


def _hidden(settings: Network, sizes: HeadSizes) -> int:
    if sizes.state_features or sizes.action_features:
        return _HIDDEN_OVER_FEATURES
    one_item = sizes.places == 1 and not sizes.action_places and settings.memory is None
    return 0 if one_item and sum(sizes.symbols) * sizes.outputs <= _MOST_ADDED else _HIDDEN


def _context(items: Items | None) -> str:
    if items is None or np.diff(items.starts).max() <= 1:
        return ALONE
    return SEQUENCE if items.ordered else SET


def _dropout(settings: Network, items: Items | None) -> float:
    if is_module(settings.encoder) or items is None or items.kind == PIXELS:
        return 0.0
    return 0.1 if settings.is_pretrained and not settings.frozen else 0.3
