"""Files with one label per feature vector: SVMlight, StructED's, CSV, ARFF and IDX."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from typing import Any

from sp2rl.data import idx, svmlight
from sp2rl.data.arff import Arff
from sp2rl.data.arff_header import is_arff
from sp2rl.data.cells import SPREADSHEET_ERROR, Part, is_number, label_of
from sp2rl.data.delimited import Delimited
from sp2rl.data.text import TextFile
from sp2rl.errors import blamed_on
from sp2rl.features.schema import Schema, places_of

_NO_VALUE = re.compile(rf"nan|n/?a|null|-?inf(inity)?|{SPREADSHEET_ERROR}", re.IGNORECASE)
_LABEL_NAMES = ("label", "class", "target")


@dataclass(frozen=True)
class ClassReader:
    """`schema` is that of a trained model, if there is one."""

    label_column: int | str | None = None
    header: bool | None = None
    schema: Schema | None = None

    def read(self, source: str | PathLike[str], encoding: str) -> tuple[list[Any], list[Any]]:
        if idx.is_idx(source):
            images = list(chain.from_iterable(idx.image_blocks(source)))
            return images, idx.read_labels(source, len(images))
        file, X, Y = TextFile.of(source, encoding), [], list[Any]()
        all_lines = []
        for lines, vectors, cells in self._parts(file, labelled=True):
            X += vectors
            all_lines += lines
            Y += (_label(file, line, cell) for line, cell in zip(lines, cells, strict=True))
        _check_classes(file, all_lines, Y)
        return X, Y

    def inputs(self, source: str | PathLike[str], encoding: str) -> Iterator[list[Any]]:
        """Blocks of vectors, from a file with or without labels."""
        if idx.is_idx(source):
            yield from map(list, idx.image_blocks(source))
        else:
            yield from (part.vectors for part in self._parts(TextFile.of(source, encoding), False))

    def _parts(self, file: TextFile, labelled: bool) -> Iterator[Part]:
        if is_arff(file):
            arff = Arff(file)
            label = self._columns(file, arff.names, len(arff.names), labelled)[1]
            for part in arff.parts([] if label is None else [label]):
                yield part._replace(labels=[cell for cells in part.labels for cell in cells])
        elif svmlight.is_svmlight(file):
            for part in svmlight.parts(file):
                for line, head in zip(part.lines, part.labels, strict=True):
                    if len(head.label.replace(",", " ").split()) > 1:
                        raise file.error(line, f"expected one label, but found {head.label!r:.40}")
                yield part._replace(labels=[head.label for head in part.labels])
        else:
            table = Delimited(file, self.header, self.schema)
            yield from table.parts(*self._columns(file, table.names, table.width, labelled))

    def _columns(
        self, file: TextFile, names: list[str] | None, width: int, labelled: bool
    ) -> tuple[list[int], int | None]:
        """The columns of the features, and that of the label."""
        if self.schema and self.schema.names_ and names:
            with blamed_on(file.name):
                features = places_of(self.schema.names_, tuple(names))
            others = sorted(set(range(width)) - set(features))
            if not labelled:
                return features, others[-1] if len(others) == 1 else None
            if not others:
                raise file.error(None, "the file has no column of labels")
            return features, others[0] if len(others) == 1 else self._label(file, names, width)
        if self.schema and width == self.schema.width_ and not labelled:
            return list(range(width)), None
        if self.schema and width != self.schema.width_ + 1:
            raise file.error(
                None, f"{width} column(s), but the model takes {self.schema.width_} and a label"
            )
        if width < 2:
            raise file.error(None, "only one column; expected CSV, SVMlight, ARFF or IDX")
        label = self._label(file, names, width)
        return [column for column in range(width) if column != label], label

    def _label(self, file: TextFile, names: list[str] | None, width: int) -> int:
        choice, folded = self.label_column, [name.casefold() for name in names or ()]
        if choice is None:
            usual = [column for column, name in enumerate(folded) if name in _LABEL_NAMES]
            if names and len(usual) != 1:
                logging.getLogger("sp2rl").warning(
                    "%s: the last column, %r, is taken as the label", file.name, names[-1]
                )
            return usual[0] if len(usual) == 1 else width - 1
        if isinstance(choice, str) and choice.casefold() in folded:
            return folded.index(choice.casefold())
        if isinstance(choice, int) and -width <= choice < width:
            return choice % width
        raise file.error(None, f"label_column={choice!r} is none of its {width} columns")


def _check_classes(file: TextFile, lines: list[int], labels: list[int | str]) -> None:
    texts = {label for label in labels if isinstance(label, str)}
    fractions = {text for text in texts if "." in text and is_number(text)}
    if len(fractions) > 10:
        raise file.error(
            None, f"labels such as {min(fractions)} are measurements, not classes: set label_column"
        )
    # Among words, NA may be a class. Among numbers it is a gap.
    if 0 < len(texts) < len(set(labels)) and all(map(_NO_VALUE.fullmatch, texts)):
        place = min(map(labels.index, texts))
        raise file.error(
            lines[place], f"the label is missing: found {labels[place]!r} among numbers"
        )


def _label(file: TextFile, line: int, cell: str) -> int | str:
    label = label_of(cell)
    if label in ("", "?"):
        raise file.error(line, "the label is missing")
    return label
