"""The layout of a file of tokens, and what a task asks of such a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Annotated

from sp2rl.constraints import AtLeast, Between, Indices, Shape
from sp2rl.data.formats.tokens.span_tags import span_type
from sp2rl.errors import InputError

ColumnOption = int | str
"""How an option names a column: by its number from 1, or by its header."""
_Columns = Annotated[list[int], Indices("width")]


@dataclass(frozen=True)
class TokenLayout:
    """The format of a file and the role of each of its columns, which count from 0.

    A model stores the layout of its training file, so as to read later files in the same way.
    """

    format: Annotated[str, Shape(AtLeast(1))] = "columns"
    separator: Annotated[str, Shape(Between(0, 1))] = ""
    """What separates the columns. A space stands for any run of spaces and tabs."""
    width: Annotated[int, AtLeast(0)] = 0
    header: Annotated[list[str], Shape("_header_width")] = field(default_factory=list)
    inputs: _Columns = field(default_factory=list)
    """The word, and then the other columns that give features."""
    tag: Annotated[int | None, Indices("width")] = None
    other_tags: _Columns = field(default_factory=list)
    """Columns of other span tags than those to learn."""
    counters: _Columns = field(default_factory=list)
    """Columns that number the tokens."""
    ids: _Columns = field(default_factory=list)
    """Columns that name the sentence or the document."""
    blank_words: bool = False
    """Whether some word was only white space."""
    spaced_words: bool = False
    """Whether some word held a space."""
    numbered_words: bool = False
    """Whether nearly every word held a digit, as ids do."""

    @property
    def _header_width(self) -> int:
        """A header names every column, if there is one."""
        return self.width if self.header else 0

    def summary(self) -> str:
        """Which column is what, for a person to read."""
        tag = [] if self.tag is None else [self.tag]
        roles = {"word": self.inputs[:1], "features": self.inputs[1:], "tag": tag}
        roles["sentence"] = self.ids
        roles["not used"] = sorted({*range(self.width)} - {*chain(*roles.values())})
        names = [f" ({name})" * bool(name) for name in self.header] or [""] * self.width
        return "; ".join(
            f"{role}: {', '.join(f'column {place + 1}{names[place]}' for place in places)}"
            for role, places in roles.items()
            if places
        )


@dataclass(frozen=True)
class ModelExpectation:
    """What a trained model expects of a file.

    Attributes
    ----------
    n_columns
        How many columns its tokens have, or 0 if they are named features.
    is_label
        Whether a cell holds one of its labels.
    layout
        The layout of its training file, if it was trained on one.
    """

    n_columns: int
    is_label: Callable[[str], bool]
    layout: TokenLayout | None


@dataclass(frozen=True)
class ReadRequest:
    """What a task tells the reader of a file.

    Attributes
    ----------
    spans
        Whether the tags must mark spans.
    word, tag, features, sentence
        The task's column options; None where the reader should guess.
    model
        What the task expects, if it has been trained.
    """

    spans: bool = False
    word: ColumnOption | None = None
    tag: ColumnOption | None = None
    features: Sequence[ColumnOption] | None = None
    sentence: ColumnOption | None = None
    model: ModelExpectation | None = None

    @property
    def trained(self) -> TokenLayout | None:
        """The layout of the training file, if there was one."""
        return self.model.layout if self.model else None

    @property
    def chosen(self) -> list[ColumnOption]:
        """All the columns that the options name."""
        named = (self.word, self.tag, self.sentence, *(self.features or ()))
        return [column for column in named if column is not None]

    def without_options(self) -> "ReadRequest":
        return ReadRequest(spans=self.spans, model=self.model)

    def is_tag(self, text: str) -> bool:
        """Whether a cell looks like a span tag, or is one of the model's labels."""
        return span_type(text) is not None or bool(self.model and self.model.is_label(text))


def place_of(option: str, column: ColumnOption, header: Sequence[str], width: int) -> int:
    """The index from 0 of the column that the task's `option` names, which must be exactly one."""
    if isinstance(column, int):
        places = [column - 1] * (column <= width)
    else:
        places = [place for place, name in enumerate(header) if name == column] or [
            place for place, name in enumerate(header) if name.lower() == column.lower()
        ]
    if len(places) != 1:
        found = f"are {', '.join(header)}" if header else f"have no header, and number {width}"
        raise InputError(f"task.{option} is {column!r}, but the columns {found}")
    return places[0]
