"""Handwritten words: a letter for each small image."""

import copy
from collections.abc import Collection, Iterable, Iterator
from dataclasses import field, replace
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Ints, Longs
from sp2rl.data import findings
from sp2rl.data.formats import letters
from sp2rl.data.text import TextFile
from sp2rl.features.items import flattened
from sp2rl.features.rows import Rows
from sp2rl.features.tables.vectors import VectorFeatures
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.tasks.common.pictures import captioned
from sp2rl.tasks.common.vector import lines_for
from sp2rl.tasks.common.vector_items import vector_items
from sp2rl.tasks.ocr import samples
from sp2rl.tasks.ocr.display import as_text, letter_images
from sp2rl.tasks.tagging.task import Labelling


class OCR(Labelling):
    """Read a handwritten word whose letters are already cut apart.

    An input has a vector or an image for each letter, and an output is a list of letters.

    Parameters
    ----------
    loss : str or callable, default="hamming"
        `hamming` (the share of wrong letters), or a function of (gold letters, predicted letters).
    history : int, default=1
        How many earlier letters the features see.
    scale : bool, default=True
        Bring the pixels to one scale, learned from the training data.
    landmarks : int or None, default=256
        How many training letters give Gaussian kernel features; 0 leaves only the pixels.
    tags_alone, templates, language
        As in `SequenceTask`. Images have no words, so only templates of earlier letters apply.

    Attributes
    ----------
    labels_ : list
        The letters, in the order of their actions.
    pixels_ : VectorFeatures
        The scaling and the landmarks.
    """

    formats: ClassVar[tuple[str, ...]] = ("letters",)

    history: int = 1
    scale: bool = True
    landmarks: int | None = 256
    pixels_: VectorFeatures = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        starts, images = flattened(X)
        self.pixels_ = VectorFeatures(scale=self.scale, landmarks=self.landmarks)
        rows = self.pixels_.prepare(images, images=True)
        return self._with_pixels(super().prepare(_blank_words(starts), _spelt(Y)), rows)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        starts, images = flattened(X)
        self.pixels_, n_old = copy.copy(self.pixels_), self.pixels_.n_features
        rows, moves = self.pixels_.extend(images)
        inputs, growth = super().extend(_blank_words(starts), _spelt(Y))
        pixels = inputs.n_features + (np.arange(n_old) if moves is None else moves)
        history = np.asarray(growth.features)
        return self._with_pixels(inputs, rows), replace(growth, features=np.append(history, pixels))

    def encode(self, X: list[Any]) -> Inputs:
        starts, images = flattened(X)
        return self._with_pixels(super().encode(_blank_words(starts)), self.pixels_.encode(images))

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        return super().judge(X, _spelt(Y), inputs)

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """The letters, as pictures if their shape is known."""
        starts, images = flattened(X)
        return vector_items(
            self.pixels_, images, starts, flat_shape=(letters.HEIGHT, letters.WIDTH)
        )

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        scores = super().metrics(Y, predictions)
        right = sum(list(y) == list(guess) for y, guess in zip(Y, predictions, strict=True))
        return {**scores, "word_accuracy": right / max(len(Y), 1)}

    def read(
        self,
        source: Source,
        encoding: str = "utf-8",
        folds: Collection[int] | None = None,
        format: str | None = None,
    ) -> Examples:
        """Read Taskar's letter file, or only some of its `folds`.

        The folds may also follow the source's name, as in `letter.data#0,2-9`.
        """
        format_argument(self, format)
        source, named = letters.select(source)
        file, X, Y = TextFile.of(source, encoding), [], []
        for block in letters.words(file, named if folds is None else folds):
            for word in block:
                if "" in word.letters:
                    raise file.error(word.line, "a letter of this word is missing")
                X.append(word.pixels)
                Y.append(word.letters)
        findings.tell(f"Taskar's letter file, with {sum(map(len, Y)):,} letters")
        return X, Y

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        return chain.from_iterable(Y)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        format_argument(self, format)
        source, folds = letters.select(source)
        blocks = letters.words(TextFile.of(source, encoding), folds)
        words = ([word.pixels for word in block] for block in blocks)
        return lines_for(source, words, predict, lambda word: "".join(map(str, word)))

    def sample_data(self, split: str = "train") -> Examples:
        return samples.words(split)

    def describe(self, x: Any, actions: Ints) -> str:
        """The images, if they are 16 × 8, above the letters so far."""
        images, captions = letter_images(x), self._captions(x, actions)
        if images is None:
            return " ".join(captions)
        return as_text(images, captions)

    def draw(self, x: Any, actions: Ints) -> Array | None:
        images = letter_images(x)
        return (
            None if images is None else captioned(list(images), self._captions(x, actions), zoom=5)
        )

    def _captions(self, x: Any, actions: Ints) -> list[str]:
        """The letters so far, then `?` for the next one and `.` for each later one."""
        size = int(flattened([x])[0][-1])
        return [*(str(self.labels_[action]) for action in actions), "?", *"." * size][:size]

    def _with_pixels(self, inputs: Inputs, rows: Rows) -> Inputs:
        """Add the pixels' features to `inputs`, with ids after those of the earlier letters' features."""
        rows.ids[:] += inputs.n_features
        return replace(inputs, rows=rows, n_features=inputs.n_features + self.pixels_.n_features)


def _blank_words(starts: Longs) -> list[Array]:
    """Words of the same lengths without features, from which the base class builds all but the pixels."""
    blanks = np.zeros((np.diff(starts).max(initial=0), 1))
    return [blanks[:size] for size in np.diff(starts).tolist()]


def _spelt(Y: list[Any]) -> list[Any]:
    """Turn each output that is a string into a list of letters."""
    return [list(word) if isinstance(word, str) else word for word in Y]
