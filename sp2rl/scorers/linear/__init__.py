"""The linear scorer, and its training by stochastic gradient descent."""
