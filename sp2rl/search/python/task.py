"""`Task`: joins the methods that a user writes in plain Python to the contract of a `SearchTask`."""

import copy
import logging
from collections.abc import Iterator, Sequence
from dataclasses import field
from functools import cache
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Ints
from sp2rl.data.formats import json_lines
from sp2rl.errors import InputError, TaskError
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import NO_FOCUS, Items
from sp2rl.search.paths import Paths
from sp2rl.search.python import nodes, references
from sp2rl.search.python.methods import TaskMethods, check_methods
from sp2rl.search.python.setups import joined
from sp2rl.search.python.survey import Survey, survey
from sp2rl.search.task import SearchTask

logger = logging.getLogger("sp2rl")

_FEWEST_STEPS, _STEP_HEADROOM = 1000, 4
_MOST_FEATURES = 1 << 14


class Task(TaskMethods, SearchTask):
    """A structured task in plain Python, over inputs, states and actions of any type.

    Subclass it with `actions`, `done`, `loss`, and `features` or `action_features`. In every method,
    `x` is an input and `y` is its gold output. By default a state is the tuple of the actions so far,
    and the output is their list. The optional methods give a state of your own (`start`, `step`,
    `output`), an oracle (`oracle` or `reference`) and exact search (`key`, `step_loss`). For a
    network, `network_items` and a focus may stand beside the features or in their place.

    Annotated class attributes of the subclass, such as `window: int = 2`, are its parameters.
    Its methods must give the same result for the same arguments, as some answers are remembered.

    Attributes
    ----------
    max_actions : int or None, default=None
        A class attribute: the most actions in one state, if random walks would not reveal it.
    find_reference : bool, default=True
        A class attribute, for a task with neither `oracle` nor `reference`. If true, a good path is
        searched for in each example, and imitated. If false, learners roll out their own policy,
        and those that need an oracle refuse the task.
    survey_ : Survey
        The actions, features and sizes that the training inputs showed.

    Examples
    --------
    >>> class Parity(Task):
    ...     def actions(self, bits, state):
    ...         return ["even", "odd"]
    ...
    ...     def done(self, bits, state):
    ...         return len(state) == len(bits)
    ...
    ...     def features(self, bits, state):
    ...         return [(bits[len(state)], state[-1:])]
    ...
    ...     def loss(self, gold, output):
    ...         return sum(a != b for a, b in zip(gold, output))
    """

    find_reference: ClassVar[bool] = True

    survey_: Survey = field(init=False)

    def setup(self, X: list[Any], Y: list[Any]) -> None:
        """Learn from the training data, such as the set of labels, into attributes that end in `_`."""

    def extend_setup(self, X: list[Any], Y: list[Any]) -> None:
        """Add to what `setup` learned, when training goes on from a model with more data.

        By default `setup` runs on the new data, and its sets and lists of labels join the old ones.
        """
        fresh = self.unfitted_copy()
        fresh.setup(X, Y)
        for name, value in fresh.fitted_attributes().items():
            try:
                setattr(self, name, joined(getattr(self, name, value), value))
            except ValueError:
                raise InputError(
                    f"the new data has more for self.{name} than the model to go on from: give "
                    f"{type(self).__name__} an extend_setup(X, Y) that adds it, or train on all the data"
                ) from None

    def read(self, source: Source, encoding: str = "utf-8") -> Examples:
        """Read `(X, Y)` from a file. By default each line is JSON: {"x": input, "y": gold output}."""
        return json_lines.read(source, encoding)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8"
    ) -> Iterator[str]:
        if type(self).read is not Task.read:
            return super().annotate(source, predict, encoding)
        return json_lines.annotate(source, predict, encoding)

    # What follows fits the user's methods to the contract of a `SearchTask`.

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        check_methods(self)
        if self.gives("network_items") and getattr(self.items, "__func__", None) is not Task.items:
            raise TaskError(
                f"{type(self).__name__} has network_items(), so rename its `items`: "
                "networks call the items() that it inherits"
            )
        before = set(vars(self))
        self.setup(X, Y)
        if unsaved := vars(self).keys() - before - self.fitted_attributes().keys():
            name = min(unsaved)
            raise TaskError(
                f"setup() sets self.{name}, which a model file would lose: "
                f"name it self.{name.strip('_')}_"
            )
        self.survey_ = survey(self, X)
        _announce(type(self).__name__)
        return self._inputs(X, nodes.KEPT_ENTRIES)

    def encode(self, X: list[Any]) -> Inputs:
        if self.survey_.keys:
            for example, x in enumerate(X):
                self.survey_.check_keys(self, x, example)
        return self._inputs(X)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        old = vars(self).pop("survey_")
        vars(self).update(copy.deepcopy(self.fitted_attributes()))  # They may be changed in place.
        self.extend_setup(X, Y)
        new = self.survey_ = survey(self, X, old)
        features, feature_heirs = old.features.moves_to(new.features)
        shared, shared_heirs = old.shared.moves_to(new.shared)
        actions = old.actions.moves_to(new.actions) if old.actions else None
        growth = Growth(actions, features, shared, feature_heirs, shared_heirs)
        return self._inputs(X, nodes.KEPT_ENTRIES), growth

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        oracle, kind = self._kind_of_oracle()

        @cache
        def for_example(example: int) -> references.LeastLoss:
            return kind(self, self.survey_, X[example], Y[example], int(inputs.max_steps[example]))

        def least_loss(node: nodes.Node, action: Any) -> float:
            least = for_example(node.example)
            return least.from_state(least.step(least.x, node.state, action), node.depth + 1)

        stepwise = self.gives("step_loss")
        return (nodes.StepwiseObjectJudge if stepwise else nodes.ObjectJudge)(
            oracle, Y, least_loss, {}
        )

    def items(self, X: list[Any], inputs: Inputs) -> Items | None:
        """The `network_items` of all the inputs."""
        assert isinstance(inputs.space, nodes.ObjectSpace)
        reader = inputs.space.tree.focus
        return reader.items if reader else None

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        tree = nodes.Tree(self, self.survey_, X)
        return [
            self.output(X[example], tree.follow(example, paths[index].tolist())[0])
            for index, example in enumerate(paths.examples.tolist())
        ]

    def action_names(self) -> Sequence[str] | None:
        names = self.survey_.actions
        if names is None:
            return None
        return [*names.names, *(f"(new {number + 1})" for number in range(names.spare))]

    def describe(self, x: Any, actions: Ints) -> str:
        state, taken = nodes.Tree(self, self.survey_, [x]).follow(0, np.asarray(actions).tolist())
        shown = f"\nstate: {state!r}" if self.gives("step") else ""
        return f"input: {x!r}\nactions: {taken!r}{shown}"

    def _kind_of_oracle(self) -> tuple[str, type[references.LeastLoss]]:
        """The value of `Judge.oracle`, and the class that answers for it."""
        if self.gives("oracle"):
            return "exact", references.GivenOracle
        if self.gives("reference"):
            return "approximate", references.GivenReference
        return "approximate" if self.find_reference else "none", references.FoundReference

    def _inputs(self, X: list[Any], room: int = 0) -> Inputs:
        found = self.survey_
        tree = nodes.Tree(self, found, X, room)
        widths = [found.walker(self, x).widths() for x in X]
        widest = max([found.widest, *(max(each, default=0) for each in widths)])
        slots = max(self.max_actions or found.headroom * widest, widest)
        return Inputs(
            space=(nodes.KeyedObjectSpace if self.gives("key") else nodes.ObjectSpace)(tree),
            max_steps=np.array(list(map(self._step_bound, X, map(len, widths)))),
            usual_steps=np.array(list(map(len, widths)), np.int64),
            state_size=1,
            n_actions=slots if found.actions is None else max(len(found.actions), 1),
            n_features=len(found.features),
            n_shared=len(found.shared),
            max_features=min(max(len(found.features), len(found.shared)), _MOST_FEATURES),
            max_width=found.width,
            focus=found.focus.layout if found.focus else NO_FOCUS,
        )

    def _step_bound(self, x: Any, walked: int) -> int:
        given = self.max_steps(x)
        return walked and (max(_FEWEST_STEPS, _STEP_HEADROOM * walked) if given is None else given)


@cache
def _announce(name: str) -> None:
    """Say once for each class that it is not compiled."""
    logger.warning(
        "%s runs as Python, as it is a Task over Python objects. An ArrayTask is compiled.", name
    )
