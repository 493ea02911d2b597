"""Compiled online classifiers. Each is an update rule; `descent` has the loop that they share.

Steps are divided by the example's squared norm, and weights are relative to the mean cost, so one
learning rate serves any scale of features and of losses.
"""

import math

from sp2rl.compiling import Record
from sp2rl.component import Component
from sp2rl.errors import check_integer, check_number

_WINNOW_BOUND = 1e6
"""On data that no weights separate, multiplying would otherwise overflow."""


class Rule(Record):
    """`margin` is the score of the right side minus that of the wrong side."""

    rate: float

    def margin(self) -> float:
        """An example past this margin needs no step."""
        return 0.0

    def satisfied(self, margin: float) -> bool:
        return margin > self.margin()

    def step(self, margin: float, weight: float, squared_norm: float) -> float:
        """How many times the example's features to add."""
        return self.rate * weight / squared_norm

    def change(self, current: float, step: float) -> float:
        """How a weight changes for its share of a step."""
        return step

    def adds(self) -> bool:
        """Whether `change` is the step itself."""
        return True


class PassiveAggressiveRule(Rule):
    def margin(self) -> float:
        return 1.0

    def step(self, margin: float, weight: float, squared_norm: float) -> float:
        return min(1 - margin, self.rate * weight) / squared_norm


class LogisticRule(Rule):
    def margin(self) -> float:
        return 7.0  # The gradient is below a thousandth of its largest value.

    def step(self, margin: float, weight: float, squared_norm: float) -> float:
        return self.rate * weight / (1 + math.exp(margin)) / squared_norm


class WinnowRule(Rule):
    def step(self, margin: float, weight: float, squared_norm: float) -> float:
        # The step is an exponent, so two nearly equal candidates must not make it huge.
        return self.rate * weight / max(squared_norm, self.rate)

    def change(self, current: float, step: float) -> float:
        # Balanced Winnow multiplies w+ by exp(step) and w- by exp(-step). Both start at 1/2, so
        # their product stays 1/4 and their difference, the weight, determines them.
        positive = (math.sqrt(current * current + 1) + current) / 2
        change = positive * math.expm1(step) - (positive - current) * math.expm1(-step)
        return min(max(change, -_WINNOW_BOUND - current), _WINNOW_BOUND - current)

    def adds(self) -> bool:
        return False


class OnlineClassifier(Component):
    """An averaged linear classifier.

    learning_rate: the step for an example of mean weight.
    passes: over each training set; by default 1 from a warm start, and more on little data.
    """

    learning_rate: float = 1.0
    passes: int | None = None

    def rule(self) -> Rule:
        check_number("learning_rate", self.learning_rate, 1e-12, 1e12)
        if self.passes is not None:
            check_integer("passes", self.passes, 1)
        return self._rule_class()(float(self.learning_rate))

    def _rule_class(self) -> type[Rule]:
        raise NotImplementedError


class Perceptron(OnlineClassifier):
    """Steps on each mistake."""

    def _rule_class(self) -> type[Rule]:
        return Rule


class PassiveAggressive(OnlineClassifier):
    """Steps to a margin of 1, but gains at most `learning_rate` times the example's weight."""

    learning_rate: float = 2.0

    def _rule_class(self) -> type[Rule]:
        return PassiveAggressiveRule


class Logistic(OnlineClassifier):
    """Logistic regression by stochastic gradient descent."""

    learning_rate: float = 4.0

    def _rule_class(self) -> type[Rule]:
        return LogisticRule


class Winnow(OnlineClassifier):
    """Balanced Winnow: multiplicative steps on each mistake."""

    learning_rate: float = 4.0

    def _rule_class(self) -> type[Rule]:
        return WinnowRule
