"""The methods that a user writes for a task in plain Python. The rest of the adapter calls them."""

from collections.abc import Hashable, Iterable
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


def check_methods(task: TaskMethods) -> None:
    """Raise a `TaskError` that names the required methods which the task lacks."""
    missing = [f"{name}()" for name in ("actions", "done", "loss") if not task.gives(name)]
    if not (task.gives("features") or task.gives("action_features")):
        missing.append("features() or action_features()")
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
