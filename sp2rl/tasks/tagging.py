"""Tagging: one label for each token."""

from collections.abc import Iterator
from dataclasses import field
from itertools import chain
from typing import Any

import numpy as np

from sp2rl.arrays import Label, unflatten
from sp2rl.data import columns, conllu, sentences
from sp2rl.data.text import TextFile
from sp2rl.errors import InputError
from sp2rl.features.labels import extended_labels, label_codes, sorted_labels
from sp2rl.losses.hamming import Hamming, accuracy
from sp2rl.search.contract import Judge
from sp2rl.search.paths import Paths
from sp2rl.search.task import Examples, Inputs, Predictor, Source
from sp2rl.tasks.sequence import check_labels
from sp2rl.tasks.tagger import Tagger


class Tagging(Tagger):
    """Labels are text or integers. Files are columns, or CoNLL-U, whose FORM predicts its UPOS.

    loss: `hamming` (the share of wrong labels), or a function of (gold labels, predicted labels).
    """

    labels_: list[Label] = field(init=False)

    def learn_labels(self, Y: list[Any]) -> None:
        self.labels_ = sorted_labels(chain.from_iterable(Y))

    def extend_labels(self, Y: list[Any]) -> None:
        self.labels_ = extended_labels(self.labels_, chain.from_iterable(Y))

    def is_consistent(self) -> bool:
        return bool(self.labels_)

    def action_names(self) -> list[str]:
        return list(map(str, self.labels_))

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        check_labels(Y, inputs.max_steps)
        return Hamming(label_codes(chain.from_iterable(Y), self.labels_))

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        return unflatten(np.array(self.labels_, object)[paths.actions].tolist(), paths.starts)

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        return {"accuracy": accuracy(Y, predictions)}

    def read(self, source: Source, encoding: str = "utf-8") -> Examples:
        file = TextFile.of(source, encoding)
        if not conllu.is_conllu(file):
            return columns.read(file)
        return conllu.read(file, inputs=["form"], outputs=["upos"])

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8"
    ) -> Iterator[str]:
        file = TextFile.of(source, encoding)
        if not conllu.is_conllu(file):
            return super().annotate(file, predict)
        if self.features_.n_columns != 1:
            raise InputError(
                f"{file.name} is CoNLL-U, whose words alone are read, but this model needs more"
            )
        return conllu.annotate(file, predict, inputs=["form"], outputs=["upos"])

    def sample_data(self, split: str = "train") -> Examples:
        return sentences.tagged(split)
