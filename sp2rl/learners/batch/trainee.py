"""What the author of an update rule needs: `Rule`, and the model that its `update` is given."""

from sp2rl.arrays import Doubles
from sp2rl.scorers.linear.direction import Direction, add_to, dot
from sp2rl.scorers.linear.sgd import Rule, SGDModel

__all__ = ["Rule", "StructuredModel"]


class StructuredModel(SGDModel):
    """A model of whole outputs in training, with one example loaded.

    A rule first sets the *direction*, by decoding, and then moves the weights along it. Below, ŷᵉ is
    the output with the most score + e × loss, and Δ(a, b) is the gradient of score(a) − score(b),
    which is φ(x, a) − φ(x, b). A loss is the task's, above the least that can be reached, times the
    example's entry in `loss_scales`.

    Subclasses do the decoding: on a chain, on a lattice, or by the task's own decoder.
    """

    direction: Direction
    loss_scales: Doubles

    def against_gold(self, loss_weight: float) -> float:
        """Make the direction Δ(gold, ŷᵉ), and return the loss of ŷᵉ.

        Under a beam the two are cut where the search went wrong.
        """
        raise NotImplementedError

    def between(self, towards: float, away: float) -> float:
        """Make the direction Δ(ŷᵃ, ŷᵇ) for two loss weights, and return loss(ŷᵇ) − loss(ŷᵃ)."""
        raise NotImplementedError

    def wrong_steps(self) -> int:
        """After `against_gold`: at how many steps the two paths take different actions."""
        return 1

    def decoded_loss(self) -> float:
        """The loss of ŷ, give or take a constant of the example. It leaves the direction alone."""
        raise NotImplementedError

    def list_weights(self) -> None:
        """Make the direction's places those of the weights that decoding this example reads."""
        raise NotImplementedError

    def expect(self) -> float:
        """Get ready for `move_to_gold`, and return −log p(gold)."""
        raise NotImplementedError

    def move_to_gold(self, amount: float) -> None:
        """After `expect`: add `amount` times φ(x, gold) minus the expected φ."""
        self.move(amount)

    def margin(self) -> float:
        """The weights times the direction."""
        return self.iterate.scale() * dot(self.direction, self.iterate.values)

    def squared_norm(self) -> float:
        return dot(self.direction, self.direction.sums)

    def move(self, amount: float) -> None:
        """Add `amount` times the direction to the weights."""
        amount = amount / self.iterate.scale()
        add_to(self.direction, self.iterate.values, amount)
        add_to(self.direction, self.iterate.drift, amount * self.iterate.clock())

    def shrink(self, factor: float) -> None:
        """Multiply the weights by `factor`."""
        self.iterate.shrink(factor)

    def loss_scale(self) -> float:
        return float(self.loss_scales[self.current[0]])
