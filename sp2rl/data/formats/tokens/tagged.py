"""What each reader of tagged tokens returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sp2rl.data.formats.tokens.layouts import TokenLayout
from sp2rl.data.text import TextFile
from sp2rl.errors import InputError


@dataclass
class TaggedSentences:
    """The sentences `X` of a `file`, their tags `Y`, and the line that each tag is on."""

    file: TextFile
    layout: TokenLayout
    X: list[Any] = field(default_factory=list)
    Y: list[Any] = field(default_factory=list)
    lines: list[Sequence[int]] = field(default_factory=list)

    @property
    def n_columns(self) -> int:
        """How many columns a token has, or 0 if tokens are named features."""
        token = self.X[0][0]
        return len(token) if isinstance(token, tuple) else 0

    def add(self, tokens: list[Any], tags: list[Any], lines: Sequence[int]) -> None:
        """Append a sentence, unless it is empty. An empty tag is refused."""
        if "" in tags:
            raise self.file.error(lines[tags.index("")], "the token has no tag")
        if tokens:
            self.X.append(tokens)
            self.Y.append(tags)
            self.lines.append(lines)

    def error(self, example: int, token: int, cause: str) -> InputError:
        """An error that names the line of this token."""
        if (example, token) == (0, 0) and self.layout.inputs and not self.layout.header:
            cause += "; if this line is a header, give task.tag_column by its name there"
        return self.file.error(self.lines[example][token], cause)
