"""Compiled online classifiers. Each is a way to size a step; `descent` trains them all.

Steps are divided by the example's squared norm, and weights are relative to the mean cost, so one
learning rate serves any scale of features and of losses.
"""

import math

from sp2rl.compiling import Record
from sp2rl.component import Component
from sp2rl.errors import check_integer, check_number

_WINNOW_BOUND = 1e6
"""On data that no weights separate, multiplying would otherwise overflow."""


class StepSize(Record):
    """How far a binary classifier steps on one example. This class is the perceptron's.

    An example's margin is the score of its right side minus that of its wrong side.
    """

    rate: float

    def margin(self) -> float:
        """An example past this margin needs no step."""
        return 0.0

    def satisfied(self, margin: float) -> bool:
        return margin > self.margin()

    def at(self, margin: float, weight: float, squared_norm: float) -> float:
        """How many times the example's features to add."""
        return self.rate * weight / squared_norm

    def change(self, current: float, step: float) -> float:
        """How a weight changes for its share of a step."""
        return step

    def adds(self) -> bool:
        """Whether `change` is the step itself."""
        return True


class PassiveAggressiveStep(StepSize):
    def margin(self) -> float:
        return 1.0

    def at(self, margin: float, weight: float, squared_norm: float) -> float:
        return min(1 - margin, self.rate * weight) / squared_norm


class LogisticStep(StepSize):
    def margin(self) -> float:
        return 7.0  # The gradient is below a thousandth of its largest value.

    def at(self, margin: float, weight: float, squared_norm: float) -> float:
        return self.rate * weight / (1 + math.exp(margin)) / squared_norm


class WinnowStep(StepSize):
    def at(self, margin: float, weight: float, squared_norm: float) -> float:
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

    Parameters
    ----------
    learning_rate : float
        The step for an example of mean weight.
    passes : int, optional
        Passes over each training set. By default 1 if the weights last from round to round, and more
        otherwise or on little data.
    """

    learning_rate: float = 1.0
    passes: int | None = None

    def step_size(self) -> StepSize:
        check_number("learning_rate", self.learning_rate, 1e-12, 1e12)
        if self.passes is not None:
            check_integer("passes", self.passes, 1)
        return self._step_class()(float(self.learning_rate))

    def _step_class(self) -> type[StepSize]:
        raise NotImplementedError


class Perceptron(OnlineClassifier):
    """The averaged perceptron: it steps on each mistake.

    Parameters
    ----------
    learning_rate : float, default=1
        The step for an example of mean weight.
    passes : int, optional
        Passes over each training set. By default 1 if the weights last from round to round, and more
        otherwise or on little data.
    """

    def _step_class(self) -> type[StepSize]:
        return StepSize


class PassiveAggressive(OnlineClassifier):
    """Passive-aggressive learning: it steps just far enough for a margin of 1.

    Parameters
    ----------
    learning_rate : float, default=2
        The most that the margin of an example of mean weight gains in one step.
    passes : int, optional
        Passes over each training set. By default 1 if the weights last from round to round, and more
        otherwise or on little data.
    """

    learning_rate: float = 2.0

    def _step_class(self) -> type[StepSize]:
        return PassiveAggressiveStep


class Logistic(OnlineClassifier):
    """Logistic regression by stochastic gradient descent.

    Parameters
    ----------
    learning_rate : float, default=4
        The step for an example of mean weight.
    passes : int, optional
        Passes over each training set. By default 1 if the weights last from round to round, and more
        otherwise or on little data.
    """

    learning_rate: float = 4.0

    def _step_class(self) -> type[StepSize]:
        return LogisticStep


class Winnow(OnlineClassifier):
    """Balanced Winnow: it multiplies the weights on each mistake.

    Parameters
    ----------
    learning_rate : float, default=4
        The exponent of the step for an example of mean weight.
    passes : int, optional
        Passes over each training set. By default 1 if the weights last from round to round, and more
        otherwise or on little data.
    """

    learning_rate: float = 4.0

    def _step_class(self) -> type[StepSize]:
        return WinnowStep
