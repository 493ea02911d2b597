"""The settings of a network. They need no PyTorch, so that a missing extra gets a clear message."""

import os
from dataclasses import field
from typing import Any

from sp2rl.component import Component, is_module
from sp2rl.errors import InputError, check_choice, check_flag, check_integer, check_number
from sp2rl.search.item_codes import VOCABULARY_SIZE

SMALL = "small"
MEMORIES = ("gru", "lstm")
PRECISIONS = ("auto", "float32", "bfloat16")
MAX_HIDDEN = 1 << 13


class Network(Component):
    """A network for a learner's `network=`, with the settings that a bare name or module leaves out.

    Parameters
    ----------
    encoder : str, path or torch.nn.Module, default="small"
        What turns an input's items into vectors: `small`, which is built in and trained from
        scratch; a Hugging Face model's name or folder; or your own module, of which a copy is trained.
    frozen : bool, default=False
        Encode each example once, and train only what lies above the encoder.
    features : bool, default=True
        Whether a linear model over the task's own features adds to the network's scores.
    memory : {"gru", "lstm"} or torch.nn.Module, optional
        A recurrent cell that reads each action as it is taken. Only the search learners train one.
    hidden : int, optional
        The width of the layer that joins a state's items and symbols; 0 adds up their scores. By
        default 0 where a state is about one item, and else 256.
    learning_rate : float, optional
        AdamW's highest rate for the encoder. By default it follows the encoder's kind and size.
    batch_size : int, optional
        About how many items, or word pieces, one update is on.
    dropout : float, optional
        The share of the encoder's outputs that training drops.
    holdout : float, default=0.05
        The share of the examples (at most 500) to stop early on, unless `fit` has `dev` or the
        learner holds out its own. The last pass trains on them too.
    precision : {"auto", "float32", "bfloat16"}
        Of the encoder's matrix products. `auto` is `bfloat16` for a pretrained or built-in encoder on
        hardware that has it.
    vocabulary_size : int, default=20000
        The ids of words and symbols are below this. The rarest ones share the id 1.
    """

    encoder: Any = field(default=SMALL, kw_only=False)
    frozen: bool = False
    features: bool = True
    memory: Any = None
    hidden: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    dropout: float | None = None
    holdout: float = 0.05
    precision: str = "auto"
    vocabulary_size: int = VOCABULARY_SIZE

    @staticmethod
    def of(choice: Any) -> "Network":
        """The settings that a value of `network=` stands for."""
        return choice if isinstance(choice, Network) else Network(choice)

    @property
    def is_pretrained(self) -> bool:
        return isinstance(self.encoder, str | os.PathLike) and self.encoder != SMALL

    def check(self) -> None:
        if not (is_module(self.encoder) or isinstance(self.encoder, str | os.PathLike)):
            raise InputError(
                "network must be 'small', a pretrained model's name or folder, or an instance of "
                f"torch.nn.Module, not {self.encoder!r:.80}"
            )
        check_flag("network.frozen", self.frozen)
        check_flag("network.features", self.features)
        if self.frozen and self.encoder == SMALL:
            raise InputError("the small network starts from random weights, so it cannot be frozen")
        if self.memory is not None and not is_module(self.memory):
            check_choice("network.memory (or give a recurrent cell)", self.memory, MEMORIES)
        if self.hidden is not None:
            check_integer("network.hidden", self.hidden, 0, MAX_HIDDEN)
        if self.learning_rate is not None:
            check_number("network.learning_rate", self.learning_rate, 1e-12, 1e6)
        if self.batch_size is not None:
            check_integer("network.batch_size", self.batch_size, 1)
        if self.dropout is not None:
            check_number("network.dropout", self.dropout, 0, 0.9)
        check_number("network.holdout", self.holdout, 0, 0.9)
        check_choice("network.precision", self.precision, PRECISIONS)
        check_integer("network.vocabulary_size", self.vocabulary_size, 3)
