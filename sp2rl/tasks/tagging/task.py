"""Tagging: one label for each token."""

from dataclasses import field
from itertools import chain
from typing import Annotated, Any

import numpy as np

from sp2rl.arrays import Label, unflatten
from sp2rl.constraints import AtLeast, Shape
from sp2rl.data.formats.tokens.tagged import TaggedSentences
from sp2rl.errors import blamed_on
from sp2rl.features.labels import extended_labels, label_codes, sorted_labels
from sp2rl.losses.hamming import Hamming, accuracy
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples
from sp2rl.search.inputs import Inputs
from sp2rl.search.paths import Paths
from sp2rl.tasks.common.gold_labels import check_labels, check_shared
from sp2rl.tasks.common.sequence import SequenceTask
from sp2rl.tasks.common.tagger import Tagger
from sp2rl.tasks.tagging import samples


class Labelling(SequenceTask):
    """Base of the sequence tasks in which any token may get any of the training labels.

    Parameters
    ----------
    loss : str or callable, default="hamming"
        `hamming` (the share of wrong labels), or a function of (gold labels, predicted labels).

    Attributes
    ----------
    labels_ : list
        The labels, in the order of their actions.
    """

    labels_: Annotated[list[Label], Shape(AtLeast(1))] = field(init=False)

    def learn_labels(self, Y: list[Any]) -> None:
        self.labels_ = sorted_labels(chain.from_iterable(Y))

    def extend_labels(self, Y: list[Any]) -> None:
        self.labels_ = extended_labels(self.labels_, chain.from_iterable(Y))

    def action_names(self) -> list[str]:
        return list(map(str, self.labels_))

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        check_labels(Y, inputs.max_steps)
        return Hamming(label_codes(chain.from_iterable(Y), self.labels_))

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        return unflatten(np.array(self.labels_, object)[paths.actions].tolist(), paths.starts)

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions, equal_lengths=True)
        if hasattr(self, "labels_"):
            check_shared("label", set(chain.from_iterable(Y)), self.labels_)
        return {"accuracy": accuracy(Y, predictions)}


class Tagging(Labelling, Tagger):
    """Give each token one label, such as its part of speech.

    An input is a list of tokens, and an output has a label for each, as text or an integer.
    A token is a word, a tuple of columns, a dictionary or list of features, or a vector.
    In a CoNLL-U file, FORM predicts UPOS unless the options name other fields.

    Parameters
    ----------
    loss : str or callable, default="hamming"
        `hamming` (the share of wrong labels), or a function of (gold labels, predicted labels).
    history, tags_alone, templates, language
        These choose the features, as in `SequenceTask`.
    word_column, tag_column, feature_columns, sentence_column
        These name the columns of a file, as in `Tagger`.

    Attributes
    ----------
    labels_ : list
        The labels, in the order of their actions.
    """

    def gold_in(self, found: TaggedSentences) -> list[Any]:
        if not hasattr(self, "labels_"):
            return found.Y
        # A column holds text, where JSON lines or Python may have given integers.
        known = dict(zip(self.action_names(), self.labels_, strict=True))
        labels = {tag: known.get(str(tag), tag) for tag in set(chain.from_iterable(found.Y))}
        with blamed_on(found.file.name):
            check_shared("label", set(labels.values()), self.labels_)
        return [list(map(labels.__getitem__, tags)) for tags in found.Y]

    def sample_data(self, split: str = "train") -> Examples:
        return samples.tagged(split)
