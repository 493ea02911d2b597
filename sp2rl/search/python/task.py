"""A task in plain Python, over any objects."""

import copy
import logging
from collections.abc import Hashable, Iterable, Iterator, Sequence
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
from sp2rl.search.paths import Paths
from sp2rl.search.python import nodes
from sp2rl.search.python.references import FoundReference, GivenReference, Guide
from sp2rl.search.python.setups import joined
from sp2rl.search.python.survey import Survey, Walker, survey
from sp2rl.search.task import SearchTask

logger = logging.getLogger("sp2rl")

_FEWEST_STEPS, _STEP_HEADROOM = 1000, 4
_MOST_FEATURES = 1 << 14


class Task(SearchTask):
    """Subclass this with `actions`, `done`, `loss`, and `features` or `action_features`.

    `x` is an input and `y` its gold output. A state is any object; by default it is the tuple of
    the actions so far, and the output is their list. docs/own-task.md builds a task from nothing.
    """

    max_actions: ClassVar[int | None] = None
    """The most actions in one state, if walks at random would not reveal it."""
    find_reference: ClassVar[bool] = True
    """With neither `oracle` nor `reference`: search for a good path per example, and imitate it.
    If false, learners roll out their own policy, and those that need an oracle refuse."""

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

    def start(self, x: Any) -> Any:
        return ()

    def actions(self, x: Any, state: Any) -> Iterable[Any]:
        """The legal actions of a state that is not done."""
        raise NotImplementedError

    def step(self, x: Any, state: Any, action: Any) -> Any:
        """The next state."""
        return (*state, action)

    def done(self, x: Any, state: Any) -> bool:
        raise NotImplementedError

    def features(self, x: Any, state: Any) -> Any:
        """A list of strings, a dictionary or a vector. Each feature has a weight per action."""
        raise NotImplementedError

    def action_features(self, x: Any, state: Any, action: Any) -> Any:
        """Like `features`, but each has one weight: for actions that depend on the input."""
        raise NotImplementedError

    def output(self, x: Any, state: Any) -> Any:
        """What a state that is done has built."""
        return list(state) if type(state) is tuple and not self.gives("step") else state

    def loss(self, y: Any, output: Any) -> float:
        """A number from 0 up."""
        raise NotImplementedError

    def oracle(self, x: Any, state: Any, y: Any) -> float:
        """Optional. The least loss that can still be reached from a state, done or not."""
        raise NotImplementedError

    def reference(self, x: Any, state: Any, y: Any) -> Any:
        """Optional, in place of `oracle`. A good legal action, also after mistakes."""
        raise NotImplementedError

    def key(self, x: Any, state: Any) -> Hashable:
        """Optional. States with equal keys after equally many steps have the same future."""
        raise NotImplementedError

    def step_loss(self, x: Any, state: Any, action: Any, y: Any) -> float:
        """Optional. The action's part of a loss that is a sum over steps."""
        raise NotImplementedError

    def max_steps(self, x: Any) -> int | None:
        """Optional. A bound on a path's length; by default 4 times a random path's, or 1,000."""
        return None

    def read(self, source: Source, encoding: str = "utf-8") -> Examples:
        """By default a file has a line of JSON per example: {"x": input, "y": gold output}."""
        return json_lines.read(source, encoding)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8"
    ) -> Iterator[str]:
        if self.gives("read"):
            return super().annotate(source, predict, encoding)
        return json_lines.annotate(source, predict, encoding)

    # What follows fits the methods above to the contract of a `SearchTask`.

    def gives(self, method: str) -> bool:
        """Whether the subclass has its own version of a method."""
        return getattr(type(self), method) is not getattr(Task, method)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        self._check_methods()
        before = set(vars(self))
        self.setup(X, Y)
        for name in vars(self).keys() - before - self.fitted_attributes().keys():
            raise TaskError(
                f"setup() sets self.{name}, which a model file would lose: "
                f"name it self.{name.strip('_')}_"
            )
        self.survey_ = survey(self, X)
        _announce(type(self).__name__)
        return self._inputs(nodes.Tree(self, X, nodes.KEPT_ENTRIES))

    def encode(self, X: list[Any]) -> Inputs:
        found = self.survey_
        for example, x in enumerate(X if found.keys else ()):
            Walker(self, x, found.mutates).check_keys(example, found)
        return self._inputs(nodes.Tree(self, X))

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        old = vars(self).pop("survey_")
        vars(self).update(copy.deepcopy(self.fitted_attributes()))  # They may be changed in place.
        self.extend_setup(X, Y)
        new = self.survey_ = survey(self, X, old)
        features, feature_heirs = old.features.moves_to(new.features)
        shared, shared_heirs = old.shared.moves_to(new.shared)
        actions = old.actions.moves_to(new.actions) if old.actions else None
        growth = Growth(actions, features, shared, feature_heirs, shared_heirs)
        return self._inputs(nodes.Tree(self, X, nodes.KEPT_ENTRIES)), growth

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        oracle, kind = self._guidance()

        @cache
        def guide_of(example: int) -> Guide:
            return kind(self, X[example], Y[example], int(inputs.max_steps[example]))

        def least_loss(node: nodes.Node, action: Any) -> float:
            guide = guide_of(node.example)
            return guide.least_loss(guide.step(guide.x, node.state, action), node.depth + 1)

        stepwise = self.gives("step_loss")
        return (nodes.StepwiseObjectJudge if stepwise else nodes.ObjectJudge)(
            oracle, Y, least_loss, {}
        )

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        tree = nodes.Tree(self, X)
        return [
            self.output(X[example], tree.follow(example, paths[index].tolist())[0].state)
            for index, example in enumerate(paths.examples.tolist())
        ]

    def action_names(self) -> Sequence[str] | None:
        names = self.survey_.actions
        if names is None:
            return None
        return [*names.names, *(f"(new {number + 1})" for number in range(names.spare))]

    def describe(self, x: Any, actions: Ints) -> str:
        node, taken = nodes.Tree(self, [x]).follow(0, np.asarray(actions).tolist())
        state = f"\nstate: {node.state!r}" if self.gives("step") else ""
        return f"input: {x!r}\nactions: {taken!r}{state}"

    def _check_methods(self) -> None:
        missing = [f"{name}()" for name in ("actions", "done", "loss") if not self.gives(name)]
        if not (self.gives("features") or self.gives("action_features")):
            missing.append("features() or action_features()")
        if self.gives("start") and not self.gives("step"):
            missing.append("step(), as it has its own start()")
        if missing:
            raise TaskError(f"{type(self).__name__} needs {', '.join(missing)}")

    def _guidance(self) -> tuple[str, type[Guide]]:
        if self.gives("oracle"):
            return "exact", Guide
        if self.gives("reference"):
            return "approximate", GivenReference
        return "approximate" if self.find_reference else "none", FoundReference

    def _inputs(self, tree: nodes.Tree) -> Inputs:
        found = self.survey_
        widths = [Walker(self, x, found.mutates).widths() for x in tree.X]
        widest = max([found.widest, *(max(each, default=0) for each in widths)])
        slots = max(self.max_actions or found.headroom * widest, widest)
        return Inputs(
            space=(nodes.KeyedObjectSpace if self.gives("key") else nodes.ObjectSpace)(tree),
            max_steps=np.array(list(map(self._step_bound, tree.X, map(len, widths)))),
            usual_steps=np.array(list(map(len, widths)), np.int64),
            state_size=1,
            n_actions=slots if found.actions is None else max(len(found.actions), 1),
            n_features=len(found.features),
            n_shared=len(found.shared),
            max_features=min(max(len(found.features), len(found.shared)), _MOST_FEATURES),
            max_width=found.width,
        )

    def _step_bound(self, x: Any, walked: int) -> int:
        given = self.max_steps(x)
        return walked and (max(_FEWEST_STEPS, _STEP_HEADROOM * walked) if given is None else given)


@cache
def _announce(name: str) -> None:
    logger.warning(
        "%s runs as Python, as it is a Task over Python objects. An ArrayTask is compiled.", name
    )
