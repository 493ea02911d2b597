"""The kinds of task.

BaseTask         settings, loss and metrics; its files are `TaskFiles`
├─ SearchTask    builds an output by actions; its rendering is `EpisodeDisplay`
│  ├─ ArrayTask  a compiled space over arrays, as in every built-in task
│  └─ Task       a space over Python objects (`search.python`)
└─ JointTask     no search space, but joint features and its own decoder (`search.joint_task`)
"""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from sp2rl.arrays import Ints
from sp2rl.component import Component
from sp2rl.errors import InputError
from sp2rl.search.contract import Judge
from sp2rl.search.display import EpisodeDisplay
from sp2rl.search.files import TaskFiles
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.search.paths import Paths

OutputLoss = Callable[[Any, Any], float]


class BaseTask(TaskFiles, Component):
    """What every task has, whether or not actions build its outputs."""

    loss_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that define the loss, besides `loss`. They may change after `prepare`."""

    adjustable: ClassVar[tuple[str, ...]] = ()
    """The other settings that may change when training goes on from a model."""

    is_classification: ClassVar[bool] = False
    """Whether an output is one of `labels_`, chosen in one step. scikit-learn then sees a classifier."""

    def split_inputs(self, X: Any) -> Any:
        """A user's `X` as something with one item per example, such as a table cut into rows."""
        return X

    def exact_variant(self) -> "BaseTask":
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


class SearchTask(EpisodeDisplay, BaseTask):
    """A task whose outputs are built by actions. It encodes examples as a `Space` and a `Judge`."""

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

    def items(self, X: list[Any], inputs: Inputs) -> Items | None:
        """Optional, for networks: the items that `Space.focus` numbers, given what `encode` made.

        Without them, a network sees only the task's features.
        """
        return None

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        """What each finished path builds, shaped like an item of `Y`."""
        raise NotImplementedError

    def has_actions_of(self, other: Self) -> bool:
        """Whether each action means what it does to another prepared task of this class."""
        return list(self.action_names() or ()) == list(other.action_names() or ())


class ArrayTask(SearchTask):
    """A structured task whose search runs on arrays, compiled.

    A subclass gives `encode`, `judge` and `output`, and `prepare` if it learns from the training data.
    """

    def output(self, x: Any, actions: Ints) -> Any:
        """What a finished path builds, shaped like an item of `Y`."""
        raise NotImplementedError(f"{type(self).__name__} needs output()")

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        """`output` for many paths; override it where a batch is quicker."""
        return [
            self.output(X[example], paths[index])
            for index, example in enumerate(paths.examples.tolist())
        ]


def check_is_task(task: object) -> None:
    if not isinstance(task, BaseTask):
        raise InputError(f"expected a task such as Chunking(), not {task!r:.80}")


def check_is_search_task(task: Any) -> None:
    check_is_task(task)
    if not isinstance(task, SearchTask):
        raise no_search_space(task)


def no_search_space(task: BaseTask) -> InputError:
    return InputError(
        f"{type(task).__name__} is a JointTask and has no search space, so only the batch trainers "
        "(such as SSVM) and its own decoder can use it: for anything else, write a Task"
    )
