"""The base of the tasks that read tables from files."""

from dataclasses import field
from typing import Annotated, Any, TypeVar

from sp2rl.arrays import Array
from sp2rl.constraints import Indices, OneOf
from sp2rl.data.formats.vectors.cells import column_name
from sp2rl.data.formats.vectors.headings import Heading, headings_of
from sp2rl.data.formats.vectors.notation import Notation
from sp2rl.data.formats.vectors.tables import TableReader
from sp2rl.errors import InputError, check_choice
from sp2rl.features.rows import Rows
from sp2rl.tasks.common.vector import VectorTask

_SomeReader = TypeVar("_SomeReader", bound=TableReader)
_Notation = tuple[str, Annotated[str | None, OneOf(".", ",")], bool, bool | None]


class TableTask(VectorTask):
    """A task on vectors that remembers how each column of its training files was written.

    A notation, such as a decimal comma or a unit, cannot always be told from a short file. So files
    for prediction are read in the notation of training, and a column in another unit is refused.

    Attributes
    ----------
    notations_ : dict
        For each notation in the training files, as the tuple of its fields, the columns that have it.
    """

    notations_: Annotated[dict[_Notation, list[int]], Indices("features_.schema_.width_")] = field(
        init=False
    )

    @property
    def notations(self) -> list[Notation | None]:
        """The notation of each column, if the model was trained on CSV."""
        if not self.schema or not self.notations_:
            return []
        notations: list[Notation | None] = [None] * self.schema.width_
        for fields, columns in self.notations_.items():
            notation = Notation(*fields)
            for column in columns:
                notations[column] = notation
        return notations

    def prepare_rows(self, vectors: list[Any]) -> Rows:
        rows = super().prepare_rows(vectors)
        self._keep(headings_of(vectors))
        return rows

    def extend_rows(self, vectors: list[Any]) -> tuple[Rows, Array | None]:
        headings = [self._trained_heading(), *headings_of(vectors)]
        extended = super().extend_rows(vectors)
        self._keep(headings)
        return extended

    def encode_rows(self, vectors: list[Any]) -> Rows:
        """Encode vectors, after checking their units: another task may have read them from a file."""
        if self.notations_ and (headings := headings_of(vectors)):
            self._merged([self._trained_heading(), *headings])
        return self.features_.encode(vectors)

    def _table_reader(
        self, kind: type[_SomeReader], format: str | None = None, **options: Any
    ) -> _SomeReader:
        """A reader of this `kind` that knows the columns and labels of training, if there was any."""
        if format is not None:
            check_choice("format", format, self.formats)
        return kind(
            format=format,
            text_columns=self.text_columns,
            schema=self.schema,
            notations=self.notations,
            labels=getattr(self, "labels_", ()) if self.schema else (),
            **options,
        )

    def _trained_heading(self) -> Heading:
        return Heading.of(self.features_.schema_.names_ or (), self.notations)

    def _keep(self, headings: list[Heading]) -> None:
        self.notations_ = {}
        for column, notation in self._merged(headings).items():
            self.notations_.setdefault(notation[:], []).append(column)

    def _merged(self, headings: list[Heading]) -> dict[int, Notation]:
        """The first notation of each of the model's columns. Another unit in a later one is refused."""
        schema, merged = self.features_.schema_, dict[int, Notation]()
        for heading in (each for each in headings if each.notations):
            for column, notation in enumerate(heading.arranged(schema.names_, schema.width_)):
                if notation is None:
                    continue
                first = merged.setdefault(column, notation)
                if first.unit != notation.unit and not first.has_unit_of(notation):
                    raise InputError(
                        f"{column_name(schema.names_, column)} holds {notation.kind}, but in the "
                        f"training data it holds {first.kind}; give all the same unit"
                    )
        return merged
