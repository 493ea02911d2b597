"""The labels of one example in a table, as multilabel files give them."""

from collections.abc import Iterable


class NamedFlags(list[int]):
    """A row of 0 and 1 that remembers what its file calls each label."""

    __slots__ = ("names",)

    def __init__(self, flags: Iterable[int], names: tuple[str, ...] | None) -> None:
        super().__init__(flags)
        self.names = names
