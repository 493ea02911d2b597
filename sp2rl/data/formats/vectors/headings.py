"""How the columns of a CSV file were written. Each row carries this, so that a model can keep it."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.formats.vectors.notation import Notation
from sp2rl.features.items import Named


class Heading(tuple[str, ...]):
    """A tuple of the names of a file's columns, with the notation of each.

    Without a header there are no names. A column of categories has None as its notation.
    """

    notations: list[Notation | None]

    @classmethod
    def of(cls, names: Iterable[str], notations: Iterable[Notation | None]) -> Self:
        heading = cls(names)
        heading.notations = list(notations)
        return heading

    def arranged(self, names: Sequence[str] | None, width: int) -> list[Notation | None]:
        """The notations of another table's columns: by name if both have names, else by place."""
        ours, theirs = ([name.casefold() for name in side] for side in (self, names or ()))
        if ours and theirs and ours != theirs:
            return list(map(dict(zip(ours, self.notations, strict=True)).get, theirs))
        return list(self.notations) if width == len(self.notations) else [None] * width


def headings_of(vectors: Iterable[Any]) -> list[Heading]:
    """The headings of the files that these vectors were read from."""
    found = {id(names): names for vector in vectors if (names := _heading(vector)) is not None}
    return list(found.values())


def headed_rows(table: Array) -> Any:
    """A matrix that a reader made, as rows that keep its heading even if that has no names."""
    heading = _heading(table)
    return table if heading is None else [Named.of(row, heading) for row in table.view(np.ndarray)]


def _heading(vector: Any) -> Heading | None:
    names = getattr(vector, "names", None)
    return names if isinstance(names, Heading) else None
