"""What an update rule sees: one example at a time, under the weights so far."""

from sp2rl.arrays import Doubles, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.scorers.linear.iterate import CLOCK, Direction, Iterate, add_to, dot


class Trainee(Record):
    """A model in training. ŷᵉ maximises w·φ(x, y) + e × loss, and Δ(a, b) is φ(x, a) − φ(x, b).

    Losses are the task's, above the least that can be reached, times the example's `loss_scales`.
    Subclasses supply the search: on a chain, on a lattice, or by the task's own decoder.
    """

    iterate: Iterate
    direction: Direction
    loss_scales: Doubles
    current: Longs

    def load(self, example: int) -> None:
        self.current[0] = example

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
        add_to(self.direction, self.iterate.drift, amount * float(self.iterate.counters[CLOCK]))

    def shrink(self, factor: float) -> None:
        """Multiply the weights by `factor`."""
        self.iterate.shrink(factor)

    def loss_scale(self) -> float:
        return float(self.loss_scales[self.current[0]])


class Rule(Record):
    """One step of a trainer. It runs compiled where it and the task can, and else as Python."""

    def update(self, model: Trainee, rate: float, decay: float) -> float:
        """Learn from the loaded example, and return its objective for the history.

        `rate` is the step size η, and `decay` is 1 − ηλ.
        """
        raise NotImplementedError("a Rule needs update()")


@kernel
def run_pass(model: Trainee, rule: Rule, order: Longs, rates: Doubles, l2: float) -> float:
    """Update on each example in turn, and sum the objectives."""
    total = 0.0
    for index in range(len(order)):
        model.load(order[index])
        total += rule.update(model, rates[index], 1 - rates[index] * l2)
        model.iterate.tick()
    return total
