"""What chunking and tagging share: files of tokens with their tags."""

from collections.abc import Iterator

from sp2rl.data import columns
from sp2rl.errors import InputError
from sp2rl.features.tokens import COLUMNS
from sp2rl.search.task import Predictor, Source
from sp2rl.tasks.sequence import SequenceTask


class Tagger(SequenceTask):
    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8"
    ) -> Iterator[str]:
        if self.features_.form_ != COLUMNS:
            raise InputError(
                f"this model was trained on {self.features_.form_}, so it cannot tag a file of text"
            )
        return columns.annotate(source, predict, self.features_.n_columns, self.is_label, encoding)

    def is_label(self, text: str) -> bool:
        """Whether a column of a file looks like this task's labels."""
        return text in self.action_names()
