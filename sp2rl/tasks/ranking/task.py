"""Ranking: pick a query's documents one by one, best first."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Ints, Longs, lengths_of, offsets, owners, ranges, unflatten
from sp2rl.data.formats.vectors import letor
from sp2rl.data.formats.vectors.headings import headed_rows
from sp2rl.data.formats.vectors.tables import TableReader
from sp2rl.data.text import TextFile
from sp2rl.errors import check_integer
from sp2rl.features.items import flattened
from sp2rl.features.rows import NO_ROWS, Rows, join_rows
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items, dense_if_narrow
from sp2rl.search.paths import Paths
from sp2rl.tasks.common.table_task import TableTask
from sp2rl.tasks.ranking import display, samples
from sp2rl.tasks.ranking.grades import flat_grades, flat_scores
from sp2rl.tasks.ranking.judge import LOSSES, rank_loss, ranking_scores
from sp2rl.tasks.ranking.shuffling import content_order
from sp2rl.tasks.ranking.space import MAX_DOCUMENTS, search_inputs


class Ranking(TableTask):
    """Ranking: put the documents of a query in order of relevance.

    An input is a query's documents, a feature vector each. Its gold output is their relevance grades,
    and a prediction is their scores: a higher score ranks earlier.

    Parameters
    ----------
    loss : str or callable, default="ndcg"
        `ndcg` (1 − NDCG at k), `map` (1 − average precision), `hamming` (the share of the first k
        places with a wrong grade), or a function of (grades, scores).
    k : int, default=10
        How many places count. Under `ndcg` and `hamming`, training episodes end there.
    depth : int, default=1000
        Where training episodes end under any other loss. A prediction ranks every document.
    scale : bool, default=True
        Bring the columns to one scale, learned from the training data.
    landmarks : int or None, default=0
        How many training documents give Gaussian kernel features. 0 keeps the model linear, and None
        chooses by the size of the data.
    text_columns : str, int, sequence or None, default=None
        The columns or keys that hold categories, although they look like numbers.

    Attributes
    ----------
    features_ : VectorFeatures
        The columns, scaling and landmarks that were learned from the training vectors.
    """

    losses: ClassVar[tuple[str, ...]] = LOSSES
    formats: ClassVar[tuple[str, ...]] = letor.FORMATS
    loss_settings: ClassVar[tuple[str, ...]] = ("k", "depth")

    loss: str | Callable[[Any, Any], float] = "ndcg"
    landmarks: int | None = 0
    k: int = 10
    depth: int = 1000

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        self._check_depths()
        starts, documents = _documents(X)
        return self._inputs(starts, documents, self.prepare_rows(documents), self._training_depth())

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        self._check_depths()
        starts, documents = _documents(X)
        rows, moves = self.extend_rows(documents)
        return self._inputs(starts, documents, rows, self._training_depth()), Growth(shared=moves)

    def encode(self, X: list[Any]) -> Inputs:
        self._check_depths()
        starts, documents = _documents(X)
        return self._inputs(starts, documents, self.encode_rows(documents), MAX_DOCUMENTS)

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        space: Any = inputs.space
        name = "ndcg" if callable(self.loss) else self.loss
        return rank_loss(name, flat_grades(Y, space.starts)[space.order], space.starts, self.k)

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """The documents' columns, in the order of their actions."""
        space: Any = inputs.space
        columns = self.features_.plain_columns(_documents(X)[1])[space.order]
        return Items(starts=space.starts, vectors=dense_if_narrow(columns), ordered=False)

    def output(self, x: Any, actions: Ints) -> Any:
        return self.outputs([x], Paths.single(np.asarray(actions, np.int32)))[0]

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        """The scores for each path: the first pick of n documents gets n, the next n − 1, and so on."""
        queries, owner = np.unique(paths.examples, return_inverse=True)
        starts, documents = flattened([X[query] for query in queries.tolist()])
        sizes, path = np.diff(starts)[owner], owners(paths.starts)
        begins, firsts = starts[owner][path], offsets(sizes)
        places = self._order(starts, documents)[begins + paths.actions] - begins
        scores = np.zeros(firsts[-1], np.int64)
        scores[firsts[path] + places] = sizes[path] - ranges(np.zeros_like(sizes), paths.lengths)
        return unflatten(scores.tolist(), firsts)

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions)
        starts = offsets(lengths_of(Y))
        scores = flat_scores(predictions, starts)
        return ranking_scores(flat_grades(Y, starts), scores, starts, self.k)

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        return letor.read(
            TextFile.of(source, encoding), encoding, format, self._table_reader(TableReader)
        )

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        return chain.from_iterable(Y)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        return letor.annotate(
            TextFile.of(source, encoding),
            predict,
            encoding,
            format,
            self._table_reader(TableReader),
        )

    def as_observed(self, x: Any) -> Any:
        """The documents in the order of their actions, which hides the order that they came in."""
        return display.reordered(x, self._order(*flattened([x])))

    def sample_data(self, split: str = "train") -> Examples:
        return samples.queries(split)

    def describe(self, x: Any, actions: Ints) -> str:
        starts, documents = flattened([x])
        return display.as_text(documents, self._order(starts, documents), actions)

    def _check_depths(self) -> None:
        check_integer("k", self.k, 1, MAX_DOCUMENTS)
        check_integer("depth", self.depth, 1)

    def _training_depth(self) -> int:
        return self.k if self.loss in ("ndcg", "hamming") else max(self.k, self.depth)

    def _order(self, starts: Longs, documents: list[Any]) -> Longs:
        """The documents in the order of their actions, which depends on their features alone."""
        parts = self.features_.schema_.encode_parts(
            documents, strict=False
        )  # `encode` has checked.
        return content_order(join_rows(parts or [NO_ROWS]), starts)

    def _inputs(self, starts: Longs, documents: list[Any], rows: Rows, depth: int) -> Inputs:
        order = self._order(starts, documents)
        return search_inputs(starts, order, rows, depth, self.features_.n_features)


def _documents(X: list[Any]) -> tuple[Longs, list[Any]]:
    """Where each query's documents start, and the documents of all queries in one list."""
    return flattened(list(map(headed_rows, X)))
