"""How a task shows its episodes to people and to agents."""

from collections.abc import Sequence
from typing import Any

from sp2rl.arrays import Array, Ints


class EpisodeDisplay:
    """The methods of a task that name its actions and render its environment. All are optional."""

    def as_observed(self, x: Any) -> Any:
        """An input as `observation="paper"` shows it. Where actions pick among its items, item k
        must be action k's, in an order that says nothing about the gold output."""
        return x

    def action_names(self) -> Sequence[str] | None:
        """Names for the actions, where each always means the same."""
        return None

    def describe(self, x: Any, actions: Ints) -> str:
        """An unfinished or finished episode as text."""
        names = self.action_names()
        return f"{x}\n{' '.join(str(names[action] if names else action) for action in actions)}"

    def draw(self, x: Any, actions: Ints) -> Array | None:
        """An episode as an RGB image (height, width, 3) of uint8, or None to draw `describe`."""
        return None
