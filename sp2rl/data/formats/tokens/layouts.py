"""The layout of a file of tokens, and what a task asks of such a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from sp2rl.errors import InputError

Column = int | str
"""A number from 1, or a header."""


@dataclass(frozen=True)
class TokenLayout:
    """What a file was found to hold. A model keeps that of its training file. Columns count from 0."""

    format: str = "columns"
    separator: str = ""
    """Of the columns. A space stands for any run of spaces and tabs."""
    width: int = 0
    header: list[str] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    """The word, and then the other columns that give features."""
    tag: int | None = None
    other_tags: list[int] = field(default_factory=list)
    counters: list[int] = field(default_factory=list)
    """Columns that number the tokens."""
    ids: list[int] = field(default_factory=list)
    """Columns that name the sentence or the document."""
    blank_words: bool = False
    """Whether some word was only white space."""
    spaced_words: bool = False
    """Whether some word held a space."""
    numbered_words: bool = False
    """Whether nearly every word held a digit, as ids do."""

    def is_consistent(self) -> bool:
        tag = [] if self.tag is None else [self.tag]
        places = [*self.inputs, *tag, *self.other_tags, *self.counters, *self.ids]
        return (
            list(map(type, (self.format, self.separator, self.width))) == [str, str, int]
            and all(type(place) is int and 0 <= place < self.width for place in places)
            and all(isinstance(name, str) for name in self.header)
            and len(self.header) in (0, self.width)
        )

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
class Expectation:
    """What a trained model knows of files. With named features, `n_columns` is 0."""

    n_columns: int
    is_label: Callable[[str], bool]
    layout: TokenLayout | None


@dataclass(frozen=True)
class Request:
    """What a task asks of a file.

    span_type: the type in a span tag; empty for O or a bare letter, and None for other text.
    spans: whether the tags must spell spans.
    """

    span_type: Callable[[str], str | None]
    spans: bool = False
    word: Column | None = None
    tag: Column | None = None
    features: Sequence[Column] | None = None
    sentence: Column | None = None
    model: Expectation | None = None

    @property
    def trained(self) -> TokenLayout | None:
        return self.model.layout if self.model else None

    @property
    def chosen(self) -> list[Column]:
        named = (self.word, self.tag, self.sentence, *(self.features or ()))
        return [column for column in named if column is not None]

    def without_options(self) -> "Request":
        return Request(self.span_type, self.spans, model=self.model)

    def is_tag(self, text: str) -> bool:
        return self.span_type(text) is not None or bool(self.model and self.model.is_label(text))


def place_of(option: str, column: Column, header: Sequence[str], width: int) -> int:
    """The place from 0 of the column that an option names."""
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
