"""All that it takes to build a network again, besides its weights. A model file holds it."""

from typing import Annotated, Any

from sp2rl.component import Component
from sp2rl.constraints import AtLeast, Between, OneOf
from sp2rl.nn.settings import MAX_HIDDEN, PRECISIONS
from sp2rl.search.inputs import Inputs
from sp2rl.search.item_codes import ItemVocabulary


class PretrainedParts(Component):
    """What describes a Hugging Face model.

    Parameters
    ----------
    config, tokenizer : str
        Its configuration and its tokenizer, as JSON.
    window : int
        How many pieces it reads at once.
    unknown : int
        The piece of a word that has none.
    """

    config: str
    tokenizer: str
    window: Annotated[int, Between(4, 1 << 20)]
    unknown: Annotated[int, AtLeast(0)]


class HeadSizes(Component):
    """What a network's head reads of a state. The first three are as in `FocusLayout`.

    Parameters
    ----------
    places, symbols, action_places
    outputs : int
        How many action symbols it tells apart.
    state_features, action_features : int
        For a task without items, how many features of each kind it has. Else 0.
    """

    places: Annotated[int, AtLeast(0)]
    symbols: list[Annotated[int, AtLeast(0)]]
    action_places: Annotated[int, AtLeast(0)]
    outputs: Annotated[int, AtLeast(1)]
    state_features: Annotated[int, AtLeast(0)]
    action_features: Annotated[int, AtLeast(0)]

    @staticmethod
    def of(inputs: Inputs, has_items: bool) -> "HeadSizes":
        focus = inputs.focus
        # Without state features, actions may be candidates, whose numbers mean nothing.
        named = has_items or inputs.n_features or focus.action_symbols
        return HeadSizes(
            places=int(focus.places),
            symbols=list(map(int, focus.symbols)),
            action_places=int(focus.action_places),
            outputs=inputs.n_action_symbols if named else 1,
            state_features=0 if has_items else int(inputs.n_features),
            action_features=0 if has_items else int(inputs.n_shared),
        )


class Blueprint(Component):
    """The architecture of a `ScoringNetwork`.

    Parameters
    ----------
    encoder : PretrainedParts, torch.nn.Module or "small"
    vocabulary : ItemVocabulary or None
        None for a task without items, which has no encoder.
    context : {"sequence", "set", "alone"}
        How the items of an example stand to each other.
    sizes : HeadSizes
    frozen, memory, hidden, dropout, precision
        As in `Network`, with the defaults settled.
    """

    encoder: Any
    vocabulary: ItemVocabulary | None
    context: Annotated[str, OneOf("sequence", "set", "alone")]
    sizes: HeadSizes
    frozen: bool
    memory: Any
    hidden: Annotated[int, Between(0, MAX_HIDDEN)]
    dropout: Annotated[float, Between(0, 1)]
    precision: Annotated[str, OneOf(*PRECISIONS)]
