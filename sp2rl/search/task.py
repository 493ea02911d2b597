"""The Python side of a task: from users' objects and files to arrays, and back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np

from sp2rl.arrays import Array, Ints, Longs
from sp2rl.component import Component
from sp2rl.errors import InputError, TaskError, check_choice
from sp2rl.features.rows import NO_ROWS, Rows
from sp2rl.limits import check_action_count, check_steps
from sp2rl.linear.growth import Growth
from sp2rl.linear.weights import Layout, Weights
from sp2rl.search.chain import Chain
from sp2rl.search.contract import Judge, Space
from sp2rl.search.paths import Paths

Source = str | PathLike[str]
"""A path, compressed or not, `-` for standard input, or a data set's name."""

Examples = tuple[list[Any], list[Any]]
Predictor = Callable[[list[Any]], list[Any]]
OutputLoss = Callable[[Any, Any], float]


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Encoded inputs: their search space, and the sizes of the buffers that loops need for it."""

    space: Space
    max_steps: Longs
    """For each example, a bound on the length of its paths."""
    usual_steps: Longs | None = None
    """For each example, a typical length, where `max_steps` is far above it."""
    state_size: int
    n_actions: int
    """Fixed by training if there are state features; else it may vary with the inputs."""
    n_features: int = 0
    """Ids in `rows` and from `Space.features` are below this."""
    n_shared: int = 0
    """Ids from `Space.action_features` are below this."""
    max_features: int = 0
    """The most that one call of `Space.features` or `Space.action_features` adds."""
    rows: Rows = NO_ROWS
    """State features that are known in advance; `Space.row` picks one row."""
    max_width: int | None = None
    """A bound on an example's distinct states (by `Space.key`, if given) after any one step."""
    chain: Chain | None = None
    """The same space and features as a small automaton, if they are one: it decodes much faster."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_steps", np.asarray(self.max_steps, np.int64))
        check_action_count(self.n_actions)
        check_steps(self.max_steps)
        if len(self.rows.ids) and self.rows.ids.view(np.uint32).max() >= self.n_features:
            raise TaskError(
                "the task's precomputed rows hold a feature id outside range(n_features)"
            )

    @property
    def typical_steps(self) -> Longs:
        return self.max_steps if self.usual_steps is None else self.usual_steps

    @property
    def layout(self) -> Layout:
        return Layout(int(self.n_actions), int(self.n_features), int(self.n_shared))


class ArrayTask(Component):
    """A structured task whose search runs on arrays.

    `prepare`, `encode`, `judge` and `output` are required. The rest serve the command line and the
    environment.
    """

    formats: ClassVar[tuple[str, ...]] = ()
    """The names of its file formats. With any, `read` and `annotate` take one as `format`."""

    loss_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that define the loss, besides `loss`. They may change after `prepare`."""

    adjustable: ClassVar[tuple[str, ...]] = ()
    """The other settings that may change when training goes on from a model."""

    is_classification: ClassVar[bool] = False
    """Whether an output is one of `labels_`, chosen in one step. scikit-learn then sees a classifier."""

    def split_inputs(self, X: Any) -> Any:
        """A user's `X` as something with one item per example, such as a table cut into rows."""
        return X

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        """Learn the actions and the vocabulary from training data, and encode its inputs."""
        return self.encode(X)

    def encode(self, X: list[Any]) -> Inputs:
        """Check inputs and turn them into arrays. No example may affect another's features."""
        raise NotImplementedError(f"{type(self).__name__} needs encode()")

    def encode_with_gold(self, X: list[Any], Y: list[Any]) -> Inputs:
        """`encode`, for examples that a learner or an agent may be trained on.

        Override it if `prepare` builds features from gold outputs, such as a language model: an
        example that `prepare` has seen must be encoded without what its own output taught.
        """
        return self.encode(X)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """Go on from `prepare`: also learn the actions and the vocabulary of more training data.

        Returns its inputs, and where the earlier actions and features now are. It is called on a
        shallow copy, so it replaces fitted attributes and never changes one in place.
        By default nothing is learned, and data that would need it is refused.
        """
        fresh, inputs = self.unfitted_copy(), self.encode_with_gold(X, Y)
        needed, known = fresh.prepare(X, Y), set(self.action_names() or ())
        lacks = [f"the action {name!r}" for name in fresh.action_names() or () if name not in known]
        if needed.n_features > inputs.n_features or needed.n_shared > inputs.n_shared:
            lacks.append("some features of this data")
        if lacks:
            raise InputError(
                f"the model to go on from lacks {lacks[0]}, and {type(self).__name__} has no "
                "extend() to learn more: train on all the data at once"
            )
        return inputs, Growth()

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        """Check gold outputs and turn them into the loss and the oracle."""
        raise NotImplementedError(f"{type(self).__name__} needs judge()")

    def output(self, x: Any, actions: Ints) -> Any:
        """What a finished path builds, shaped like an item of `Y`."""
        raise NotImplementedError(f"{type(self).__name__} needs output()")

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        """`output` for many paths; override it where a batch is quicker."""
        return [
            self.output(X[example], paths[index])
            for index, example in enumerate(paths.examples.tolist())
        ]

    def best_path(self, inputs: Inputs, weights: Weights, example: int) -> Ints | None:
        """The path with the highest score, if greedy search would find it and there is a quicker way.

        It is asked for in place of a search only where episodes are long.
        """
        return None

    def exact_variant(self) -> "ArrayTask":
        """For learners that decode exactly: an unprepared copy whose unset options are chosen to
        make that cheap, or this task itself if nothing would change."""
        return self

    def check_loss(self) -> None:
        """Refuse a `loss` option that the task does not know."""

    def output_loss(self) -> OutputLoss | None:
        """A Python function of (gold, output) that replaces the judge's loss, if there is one.

        The judge then serves as the reference policy.
        """
        return None

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        """Corpus scores by name, the headline one first. A value may be a table: {row: {column: n}}."""
        return {}

    def read(self, source: Source, encoding: str = "utf-8") -> Examples:
        """The inputs and gold outputs in a file."""
        raise InputError(f"{type(self).__name__} reads no files: give it a read() method")

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        """The labels that gold outputs hold, in any order and with repeats. `sp2rl train` lists them."""
        return ()

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8"
    ) -> Iterator[str]:
        """What `sp2rl predict` writes for a file with or without gold outputs, piece by piece."""
        for output in predict(self.read(source, encoding)[0]):
            yield f"{output}\n"

    def export(
        self, source: Source, predict: Predictor, target: str, format: str | None = None
    ) -> bool:
        """Write predictions that are not text to `target`, or return False to have `annotate`'s."""
        return False

    def sample_data(self, split: str = "train") -> Examples:
        """Built-in data that needs no download; `split` is `train`, `dev` or `test`."""
        raise InputError(f"{type(self).__name__} has no built-in data: pass some as data=(X, Y)")

    def as_observed(self, x: Any) -> Any:
        """An input as `observation="paper"` shows it. Where actions pick among its items, item k
        must be action k's, in an order that says nothing about the gold output."""
        return x

    def action_names(self) -> Sequence[str] | None:
        """Names for the actions, where each always means the same."""
        return None

    def has_actions_of(self, other: Self) -> bool:
        """Whether each action means what it does to another prepared task of this class."""
        return list(self.action_names() or ()) == list(other.action_names() or ())

    def describe(self, x: Any, actions: Ints) -> str:
        """An unfinished or finished episode as text."""
        names = self.action_names()
        return f"{x}\n{' '.join(str(names[action] if names else action) for action in actions)}"

    def draw(self, x: Any, actions: Ints) -> Array | None:
        """An episode as an RGB image (height, width, 3) of uint8, or None to draw `describe`."""
        return None


def format_argument(task: ArrayTask, format: str | None) -> dict[str, str]:
    """The keyword for `read` or `annotate`, which a task without `formats` does not take."""
    if format is None:
        return {}
    check_choice(f"format for {type(task).__name__}", format, task.formats)
    return {"format": format}


def check_is_task(task: object) -> None:
    if not isinstance(task, ArrayTask):
        raise InputError(f"expected a task such as Chunking(), not {task!r:.80}")
