"""The methods that a user writes for a task in plain Python. The rest of the adapter calls them."""

from collections.abc import Hashable, Iterable, Mapping
from math import inf
from typing import Any, ClassVar

from sp2rl.errors import TaskError


class TaskMethods:
    """The search space and the loss of a `Task`, with the default of each optional method.

    `x` is an input, `y` is its gold output, and a state is any object.
    """

    max_actions: ClassVar[int | None] = None
    """The most actions in one state. Set it if random walks would not reveal it."""

    def start(self, x: Any) -> Any:
        """The first state. By default a state is the tuple of the actions so far."""
        return ()

    def actions(self, x: Any, state: Any) -> Iterable[Any]:
        """Required. The legal actions of a state that is not done."""
        raise NotImplementedError

    def step(self, x: Any, state: Any, action: Any) -> Any:
        """The state after an action. It may also change `state` in place, which is slower."""
        return (*state, action)

    def done(self, x: Any, state: Any) -> bool:
        """Required. Whether the output is finished. Every path must get there."""
        raise NotImplementedError

    def features(self, x: Any, state: Any) -> Any:
        """The state's features: a list of strings, a dictionary or a vector.

        Each feature has a weight per action, which suits a fixed set of actions such as labels.
        """
        raise NotImplementedError

    def action_features(self, x: Any, state: Any, action: Any) -> Any:
        """The features of a state and an action together, in the forms that `features` allows.

        Each feature has one weight, which suits actions that depend on the input.
        """
        raise NotImplementedError

    def network_items(self, x: Any) -> Mapping[str, Any]:
        """Optional. The parts of an input that a network encodes, such as `{"words": x}`.

        The keys `words`, `symbols`, `vectors` and `images` each have an entry per item. `width` makes
        the items the pixels of a picture, and `"ordered": False` says that their order means nothing.

        A task with this method also has `focus` or `action_focus`, and any of the others below.
        Without it, their names are free for other uses.

        - `focus(x, state)`: the numbers of the items that a state is about, with None for a gap.
        - `symbols(x, state)`: a few values that sum up the past, such as the last actions.
        - `action_focus(x, state, action)`: the numbers of the items that an action is about.
        - `action_symbol(x, state, action)`: the kind of an action.
        """
        raise NotImplementedError

    def output(self, x: Any, state: Any) -> Any:
        """What a finished state has built. By default the list of actions, or your own state."""
        return list(state) if type(state) is tuple and not self.gives("step") else state

    def loss(self, y: Any, output: Any) -> float:
        """Required. How bad an output is, as a number from 0 up."""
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

    def gives(self, method: str) -> bool:
        """Whether the subclass has its own version of one of these methods."""
        return getattr(type(self), method) is not getattr(TaskMethods, method)


def network_method(task: TaskMethods, name: str) -> Any:
    """The task's `focus`, `symbols`, `action_focus` or `action_symbol`, or None if it has none.

    `TaskMethods` does not define them, as it would hide what a subclass means by these names.
    """
    method = getattr(task, name, None) if task.gives("network_items") else None
    return method if callable(method) else None


def names_actions(task: TaskMethods) -> bool:
    """Whether an action keeps its number in all states, as a label does, unlike a candidate."""
    has_candidates = task.gives("action_features") or network_method(task, "action_focus")
    return task.gives("features") or not has_candidates


def check_methods(task: TaskMethods) -> None:
    """Raise a `TaskError` that names the required methods which the task lacks."""
    missing = [f"{name}()" for name in ("actions", "done", "loss") if not task.gives(name)]
    if task.gives("network_items"):
        if not (network_method(task, "focus") or network_method(task, "action_focus")):
            missing.append("focus() or action_focus(), as it has network_items()")
    elif not (task.gives("features") or task.gives("action_features")):
        missing.append("features() or action_features() (or, for a network, network_items())")
    if task.gives("start") and not task.gives("step"):
        missing.append("step(), as it has its own start()")
    if missing:
        raise TaskError(f"{type(task).__name__} needs {', '.join(missing)}")


def final_loss(task: TaskMethods, x: Any, state: Any, y: Any) -> float:
    """The loss of a finished state's output, which must be a finite number from 0 up."""
    output = task.output(x, state)
    loss = task.loss(y, output)
    if not hasattr(loss, "__float__") or not 0 <= float(loss) < inf:
        raise TaskError(
            f"bad loss: loss({y!r:.200}, {output!r:.200}) is {loss!r}, not a number from 0 up"
        )
    return float(loss)
