"""CPI with a PyTorch network as its classifier, on handwritten digits that ship with scikit-learn.

A classifier needs only `fit` and `predict`. It is shown a pair of actions, as the difference of
their features in a SciPy matrix, and says whether the first is the cheaper.
"""

import torch
from sklearn.base import BaseEstimator

import sp2rl
from sp2rl.tasks import Multiclass


class PairNetwork(BaseEstimator):
    """One hidden layer over sparse input. Without biases it is odd: swapping a pair flips its sign."""

    def __init__(self, hidden=16, epochs=4, random_state=None):
        self.hidden, self.epochs, self.random_state = hidden, epochs, random_state

    def fit(self, X, y, sample_weight=None):
        torch.manual_seed(self.random_state)
        self.first_ = torch.nn.EmbeddingBag(
            X.shape[1], self.hidden, mode="sum", include_last_offset=True
        )
        self.second_ = torch.nn.Linear(self.hidden, 1, bias=False)
        torch.nn.init.normal_(self.first_.weight, std=0.01)
        optimiser = torch.optim.Adam([self.first_.weight, self.second_.weight], lr=0.01)
        targets = torch.tensor(y).float()
        weights = (
            torch.ones(len(y)) if sample_weight is None else torch.tensor(sample_weight).float()
        )
        for _ in range(self.epochs):
            for rows in torch.randperm(len(y)).split(256):
                loss = torch.nn.functional.binary_cross_entropy_with_logits(
                    self._margins(X[rows.numpy()]), targets[rows], weights[rows]
                )
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        return self

    def decision_function(self, X):
        with torch.no_grad():
            return self._margins(X).numpy()

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)

    def _margins(self, X):
        hidden = self.first_(
            torch.tensor(X.indices), torch.tensor(X.indptr), torch.tensor(X.data).float()
        )
        return self.second_(hidden.tanh()).squeeze(1)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


torch.set_num_threads(1)
task = Multiclass()
X, Y = task.sample_data("train")
model = sp2rl.CPI(task, classifier=PairNetwork(), max_iter=2).fit(X[:300], Y[:300])
scores = model.evaluate(*task.sample_data("test"))
print(f"accuracy {scores['accuracy']:.3f}   mean loss {scores['loss']:.3f}")
