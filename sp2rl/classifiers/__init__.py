"""Binary base learners: four compiled ones, and an adapter for scikit-learn's."""

from sp2rl.classifiers.estimators import boosted_trees
from sp2rl.classifiers.online import Logistic, PassiveAggressive, Perceptron, Winnow

__all__ = ["Logistic", "PassiveAggressive", "Perceptron", "Winnow", "boosted_trees"]
