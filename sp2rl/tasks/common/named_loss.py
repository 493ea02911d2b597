"""The `loss` option of the built-in tasks."""

from collections.abc import Callable
from typing import Any, ClassVar

from sp2rl.errors import check_choice
from sp2rl.search.task import ArrayTask, OutputLoss


class NamedLossTask(ArrayTask):
    """A task whose `loss` option is one of the names in `losses`, or a function of (gold, output).

    A subclass lists its `losses`, and gives `loss` a default.
    """

    losses: ClassVar[tuple[str, ...]]

    loss: str | Callable[[Any, Any], float]

    def check_loss(self) -> None:
        if not callable(self.loss):
            check_choice("loss", self.loss, self.losses)

    def output_loss(self) -> OutputLoss | None:
        return self.loss if callable(self.loss) else None
