"""Ranking: pick a query's documents one by one, best first."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, lengths_of, offsets, owners, ranges, unflatten
from sp2rl.data.formats.vectors import letor
from sp2rl.data.formats.vectors.headings import headed_rows
from sp2rl.data.formats.vectors.tables import TableReader
from sp2rl.data.text import TextFile
from sp2rl.errors import InputError, check_integer
from sp2rl.features.hashing import mix
from sp2rl.features.items import flattened, is_frame
from sp2rl.features.rows import NO_ROWS, Rows, join_rows
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State
from sp2rl.search.files import Examples, Predictor, Source
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.paths import Paths
from sp2rl.tasks.common.table_task import TableTask
from sp2rl.tasks.common.vector import summary_of
from sp2rl.tasks.ranking import samples
from sp2rl.tasks.ranking.judge import LOSSES, rank_loss, ranking_scores
from sp2rl.tasks.ranking.shuffling import content_order

BEGIN, SIZE, RANK, KEY, PICKED = range(5)
"""From `PICKED` on, a state has a bit for each document, 32 to a number."""

MAX_DOCUMENTS = 100_000
_MOST_ENUMERATED = 20


class Rankings(Space):
    """Action `a` of query `i` picks row `order[starts[i] + a]` of `documents`.

    A pick's features are its document's, discounted by the rank. So a path's features tell its
    order, and picking greedily gives the path with the highest score.
    """

    starts: Longs
    order: Longs
    documents: Rows
    discounts: Doubles

    def start(self, example: int, state: State) -> None:
        state[BEGIN] = self.starts[example]
        state[SIZE] = self.starts[example + 1] - self.starts[example]

    def done(self, state: State) -> bool:
        return state[RANK] == self.depth(state)

    def actions(self, state: State, out: ActionList) -> None:
        for document in range(state[SIZE]):
            if not self.picked(state, document):
                out.add(document)

    def step(self, state: State, action: int) -> None:
        state[PICKED + action // 32] |= 1 << int(action % 32)
        state[KEY] ^= mix(mix(0, action), 0)
        state[RANK] += 1

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        vector = self.documents.at(self.order[state[BEGIN] + action])
        discount = self.discounts[state[RANK]]
        for place in range(len(vector.ids)):
            out.add(vector.ids[place], vector.values[place] * discount)

    def key(self, state: State) -> int:
        return state[KEY]

    def picked(self, state: State, document: int) -> int:
        return state[PICKED + document // 32] >> int(document % 32) & 1

    def begin(self, state: State) -> int:
        return state[BEGIN]

    def size(self, state: State) -> int:
        return state[SIZE]

    def rank(self, state: State) -> int:
        return state[RANK]

    def depth(self, state: State) -> int:
        return min(state[SIZE], len(self.discounts))


class Ranking(TableTask):
    """An input is a query's documents, a vector each. Its gold output is their relevance grades,
    and a prediction is their scores: higher ranks earlier.

    loss: `ndcg` (at k), `map`, `hamming` (on the first k grades), or a function of (grades, scores).
    k: how many places count. Training episodes end there, under a loss that looks no further.
    depth: where training episodes end under any other loss. A prediction ranks every document.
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
        starts, documents = flattened(list(map(headed_rows, X)))
        return self._inputs(starts, documents, self.prepare_rows(documents), self._training_depth())

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        self._check_depths()
        starts, documents = flattened(list(map(headed_rows, X)))
        rows, moves = self.extend_rows(documents)
        return self._inputs(starts, documents, rows, self._training_depth()), Growth(shared=moves)

    def encode(self, X: list[Any]) -> Inputs:
        self._check_depths()
        starts, documents = flattened(list(map(headed_rows, X)))
        return self._inputs(starts, documents, self.encode_rows(documents), MAX_DOCUMENTS)

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        space: Any = inputs.space
        name = "ndcg" if callable(self.loss) else self.loss
        return rank_loss(name, _grades(Y, space.starts)[space.order], space.starts, self.k)

    def output(self, x: Any, actions: Ints) -> Any:
        return self.outputs([x], Paths.single(np.asarray(actions, np.int32)))[0]

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        """The first of n documents scores n, the next n − 1, and so on."""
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
        scores = _flat(predictions, starts, "scores")
        if (missing := np.isnan(scores)).any():
            raise InputError(f"query {owners(starts)[missing.argmax()]} has a score of nan")
        return ranking_scores(_grades(Y, starts), scores, starts, self.k)

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        return letor.read(TextFile.of(source, encoding), encoding, format, self._tables())

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        return chain.from_iterable(Y)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        return letor.annotate(
            TextFile.of(source, encoding), predict, encoding, format, self._tables()
        )

    def as_observed(self, x: Any) -> Any:
        """The documents in the order of their actions, which hides the order that they came in."""
        order = self._order(*flattened([x]))
        if is_frame(x):
            return x.iloc[order].reset_index(drop=True)
        if hasattr(x, "tocsr"):
            return x.tocsr()[order].asformat(x.format)
        return x[order] if isinstance(x, np.ndarray) else type(x)(map(list(x).__getitem__, order))

    def sample_data(self, split: str = "train") -> Examples:
        return samples.queries(split)

    def describe(self, x: Any, actions: Ints) -> str:
        """A line for each document: those picked, in order, then the others."""
        starts, documents = flattened([x])
        order, picked = self._order(starts, documents), list(map(int, actions))
        ranks = {action: f"{rank}." for rank, action in enumerate(picked, 1)}
        return "\n".join(
            f"{ranks.get(action, ''):>4} document {order[action]:<3} action {action:<3} "
            + summary_of(documents[order[action]])
            for action in dict.fromkeys([*picked, *range(len(order))])
        )

    def _tables(self) -> TableReader:
        return TableReader(
            text_columns=self.text_columns, schema=self.schema, notations=self.notations
        )

    def _check_depths(self) -> None:
        check_integer("k", self.k, 1, MAX_DOCUMENTS)
        check_integer("depth", self.depth, 1)

    def _training_depth(self) -> int:
        return self.k if self.loss in ("ndcg", "hamming") else max(self.k, self.depth)

    def _order(self, starts: Longs, documents: list[Any]) -> Longs:
        parts = self.features_.schema_.encode_parts(documents)
        return content_order(join_rows(parts or [NO_ROWS]), starts)

    def _inputs(self, starts: Longs, documents: list[Any], rows: Rows, depth: int) -> Inputs:
        longest = int(np.diff(starts).max(initial=1))
        if longest > MAX_DOCUMENTS:
            raise InputError(
                f"a query has {longest:,} documents, past the limit of {MAX_DOCUMENTS:,}"
            )
        depth = min(depth, longest)
        few = longest <= _MOST_ENUMERATED
        return Inputs(
            space=Rankings(
                starts, self._order(starts, documents), rows, 1 / np.log2(np.arange(depth) + 2)
            ),
            max_steps=np.minimum(np.diff(starts), depth),
            state_size=PICKED + -(-longest // 32),
            n_actions=max(longest, 1),
            n_shared=self.features_.n_features,
            max_features=int(np.diff(rows.starts).max(initial=0)),
            max_width=math.comb(longest, min(depth, longest // 2)) if few else None,
            sorts_items=True,
        )


def _flat(lists: list[Any], starts: Longs, what: str) -> Doubles:
    try:
        lengths, flat = lengths_of(lists), np.fromiter(chain.from_iterable(lists), np.float64)
    except (TypeError, ValueError):
        raise InputError(f"each query's {what} must be a list of numbers") from None
    if (unequal := lengths != np.diff(starts)).any():
        index = unequal.argmax()
        raise InputError(
            f"query {index} has {np.diff(starts)[index]} documents but {lengths[index]} {what}"
        )
    return flat


def _grades(Y: list[Any], starts: Longs) -> Doubles:
    grades = _flat(Y, starts, "grades")
    if not (valid := (grades >= 0) & (grades <= letor.MAX_GRADE)).all():
        place = valid.argmin()
        raise InputError(
            f"query {owners(starts)[place]}: grades go from 0 to {letor.MAX_GRADE}, not {grades[place]}"
        )
    return grades
